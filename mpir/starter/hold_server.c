#include "mpir/starter/hold_server.h"

#include "common/array.h"
#include "common/library_names.h"
#include "common/printable.h"
#include "mpir/launchers/uses_mpi.h"

#include <errno.h>
#include <sys/resource.h>
#include <time.h>

void gate_init(struct gate *gate, const char *name)
{
    *gate = (struct gate){ name, -1, 0, g_array_new(FALSE, FALSE, sizeof(struct visitor)) };
}

/* Each visitor takes a descriptor. */
static void raise_descriptor_limit(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit.rlim_max, limit.rlim_max });
}

static guint64 ticks_since_boot(void)
{
    struct timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    long ticks_per_s = sysconf(_SC_CLK_TCK);
    return now.tv_sec * ticks_per_s + now.tv_nsec * ticks_per_s / 1000000000;
}

static void start_listening(struct gate *gate)
{
    gate->since_ticks = ticks_since_boot();
    raise_descriptor_limit();
    struct sockaddr_un address;
    socklen_t size = gate_address(gate->name, &address);
    gate->listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (gate->listener >= 0 && bind(gate->listener, (struct sockaddr *)&address, size) == 0 &&
        listen(gate->listener, SOMAXCONN) == 0)
        return;
    print_warning("ranks will not wait for the debugger: cannot make a socket: %s", g_strerror(errno));
    gate_set_holding(gate, false);
    gate->name = NULL;
}

void gate_set_holding(struct gate *gate, bool holding)
{
    if (holding && gate->listener < 0 && gate->name) {
        start_listening(gate);
    } else if (!holding && gate->listener >= 0) {
        close(gate->listener);
        gate->listener = -1;
        gate_release(gate);
    }
}

/* A rank speaks as soon as it has connected. One that was stopped in between is let go. */
static bool hear(struct visitor *visitor)
{
    struct timeval patience = { .tv_sec = 5 };
    setsockopt(visitor->connection, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    return gate_peer_is_us(visitor->connection, &visitor->pid) &&
           TEMP_FAILURE_RETRY(recv(visitor->connection, &visitor->visit, sizeof visitor->visit, 0)) ==
               sizeof visitor->visit;
}

void gate_admit(struct gate *gate)
{
    struct visitor visitor;
    while (gate->listener >= 0 &&
           (visitor.connection = accept4(gate->listener, NULL, NULL, SOCK_CLOEXEC)) >= 0) {
        if (hear(&visitor))
            g_array_append_val(gate->visitors, visitor);
        else
            close(visitor.connection);
    }
}

bool gate_holds(const struct gate *gate, pid_t pid)
{
    FOR_EACH (struct visitor, visitor, gate->visitors) {
        if (visitor->pid == pid)
            return true;
    }
    return false;
}

bool gate_expects(const struct gate *gate, pid_t pid)
{
    if (gate->listener < 0 || gate_holds(gate, pid))
        return false;
    SCOPED(proc_table) *table = proc_table_new();
    struct proc *proc = proc_get(table, pid);
    /* An older rank may have passed already. */
    if (!proc || (proc->start_ticks < gate->since_ticks && !gate_is_awaited(gate->name)))
        return false;
    g_autofree char *maps = proc_maps_mpi(proc) ? proc_read(proc, "maps") : NULL;
    return maps && strstr(maps, "/" RECORDER_LIBRARY) && proc_getenv(proc, GATE_VARIABLE);
}

void gate_release(struct gate *gate)
{
    FOR_EACH (struct visitor, visitor, gate->visitors)
        close(visitor->connection);
    g_array_set_size(gate->visitors, 0);
}

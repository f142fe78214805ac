#include "mpir/starter/hold_server.h"

#include "common/foreach.h"
#include "common/library_names.h"
#include "common/printable.h"
#include "mpir/launchers/uses_mpi.h"

#include <errno.h>
#include <sys/resource.h>
#include <time.h>

void hold_server_init(struct hold_server *server, const char *name)
{
    *server = (struct hold_server){ name, -1, 0, g_array_new(FALSE, FALSE, sizeof(struct held_rank)) };
}

/* Each held rank takes a descriptor. */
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

static void start_listening(struct hold_server *server)
{
    server->since_ticks = ticks_since_boot();
    raise_descriptor_limit();
    struct sockaddr_un address;
    socklen_t size = hold_socket_address(server->name, &address);
    server->listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (server->listener >= 0 && bind(server->listener, (struct sockaddr *)&address, size) == 0 &&
        listen(server->listener, SOMAXCONN) == 0)
        return;
    print_warning("ranks will not wait for the debugger: cannot make a socket: %s", g_strerror(errno));
    hold_server_set_enabled(server, false);
    server->name = NULL;
}

void hold_server_set_enabled(struct hold_server *server, bool enabled)
{
    if (enabled && server->listener < 0 && server->name) {
        start_listening(server);
    } else if (!enabled && server->listener >= 0) {
        close(server->listener);
        server->listener = -1;
        hold_server_release(server);
    }
}

/* A rank sends its request as soon as it has connected. If it was stopped in between, it is not held. */
static bool read_request(struct held_rank *held)
{
    struct timeval timeout = { .tv_sec = 5 };
    setsockopt(held->connection, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
    return hold_peer_is_same_user(held->connection, &held->pid) &&
           TEMP_FAILURE_RETRY(recv(held->connection, &held->request, sizeof held->request, 0)) ==
               sizeof held->request;
}

void hold_server_accept(struct hold_server *server)
{
    struct held_rank held;
    while (server->listener >= 0 &&
           (held.connection = accept4(server->listener, NULL, NULL, SOCK_CLOEXEC)) >= 0) {
        if (read_request(&held))
            g_array_append_val(server->held_ranks, held);
        else
            close(held.connection);
    }
}

bool hold_server_is_holding(const struct hold_server *server, pid_t pid)
{
    FOR_EACH (struct held_rank, held, server->held_ranks)
        if (held->pid == pid)
            return true;
    return false;
}

bool hold_server_expects(const struct hold_server *server, pid_t pid)
{
    if (server->listener < 0 || hold_server_is_holding(server, pid))
        return false;
    SCOPED(proc_table) *table = proc_table_new();
    struct proc *proc = proc_get(table, pid);
    /* A rank that is older than the server may be past MPI_Init already. */
    if (!proc || (proc->start_ticks < server->since_ticks && !hold_server_is_awaited(server->name)))
        return false;
    g_autofree char *maps = proc_maps_mpi(proc) ? proc_read(proc, "maps") : NULL;
    return maps && strstr(maps, "/" RECORDER_LIBRARY) && proc_getenv(proc, HOLD_VARIABLE);
}

void hold_server_release(struct hold_server *server)
{
    FOR_EACH (struct held_rank, held, server->held_ranks)
        close(held->connection);
    g_array_set_size(server->held_ranks, 0);
}

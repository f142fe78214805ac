#include "mpir/starter/proxy_client.h"

#include "common/error.h"
#include "common/install_paths.h"
#include "common/printable.h"
#include "mpir/proxy_protocol.h"
#include "mpir/starter/fork_helper.h"
#include "mpir/starter/signals.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static _Noreturn void exec_proxy(const struct proxy_client *proxy, const char *program)
{
    /* In a session of its own, the proxy gets neither a debugger's Ctrl-C nor its Ctrl-Z. */
    setsid();
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    signals_restore();
    int shared_file = fcntl(proxy->shared_file, F_DUPFD_CLOEXEC, PROXY_SHARED_FD + 1);
    dup2(proxy->channel, STDIN_FILENO);
    dup2(STDERR_FILENO, STDOUT_FILENO);
    dup2(shared_file, PROXY_SHARED_FD);
    execl(program, program, "mpir-proxy", g_strdup_printf("%d", proxy->leader), NULL);
    print_warning("cannot run %s: %s; install mpiwhy again", program, g_strerror(errno));
    _exit(EXIT_STARTER_FAILED);
}

static bool start(struct proxy_client *proxy, GError **error)
{
    g_autofree char *program = install_find(INSTALL_BIN, "mpiwhy", error);
    if (!program)
        return false;
    proxy->shared_file = memfd_create("mpiwhy-proxy", MFD_CLOEXEC);
    if (proxy->shared_file < 0) {
        g_set_error(error, MPIWHY_ERROR, ERROR_FAILED, "cannot make a file in memory: %s", g_strerror(errno));
        return false;
    }
    pid_t pid = fork_helper(&proxy->channel, error);
    if (pid == 0)
        exec_proxy(proxy, program);
    if (pid < 0)
        close(proxy->shared_file);
    proxy->pid = MAX(pid, 0);
    return pid > 0;
}

static void fail(struct proxy_client *proxy, const char *why)
{
    print_warning("debuggers will not see the ranks on other nodes, nor any reordering by MPI: %s", why);
    proxy_client_stop(proxy);
    proxy->has_failed = true;
}

bool proxy_client_send(struct proxy_client *proxy, pid_t leader, const char *hold_name,
                       const struct tool_daemon *daemon)
{
    if (proxy->leader != leader)
        proxy_client_stop(proxy);
    proxy->leader = leader;
    g_autoptr(GError) error = NULL;
    char *no_words[] = { NULL };
    if (!proxy->pid && !start(proxy, &error))
        fail(proxy, error->message);
    else if (proxy_file_write(proxy->shared_file, g_variant_new(PROXY_REQUEST_FORMAT, hold_name ?: "",
                                                                daemon->serial, daemon->words ?: no_words)) &&
             int_socket_send(proxy->channel, PROXY_FIND_RANKS))
        proxy->awaits_reply = true;
    else
        fail(proxy, "`mpiwhy mpir-proxy` does not accept requests");
    return proxy->awaits_reply;
}

/* Frees `text`. */
static const char *intern_unless_empty(char *text)
{
    g_autofree char *owned = text;
    return *owned ? g_intern_string(owned) : NULL;
}

static void read_ranks(GVariantIter *ranks, struct job *job, struct rank_order *order)
{
    struct job_rank rank = { 0 };
    struct mpi_rank mpi_rank;
    gboolean has_mpi, is_hold_expected;
    char *host, *executable;
    while (g_variant_iter_next(ranks, PROXY_RANK_FORMAT, &rank.presence, &rank.id.world, &rank.id.world_rank,
                               &rank.id.parent, &rank.id.pid, &has_mpi, &host, &executable, &is_hold_expected,
                               &mpi_rank.rank, &mpi_rank.size)) {
        rank.id.has_mpi = has_mpi;
        rank.id.host = intern_unless_empty(host);
        rank.id.executable = intern_unless_empty(executable);
        rank.is_hold_expected = is_hold_expected;
        g_array_append_val(job->ranks, rank);
        rank_order_set(order, job, job->ranks->len - 1, mpi_rank);
    }
}

static struct proxy_reply read_reply(const struct proxy_client *proxy, struct rank_order *order)
{
    g_autoptr(GVariant) value = proxy_file_read(proxy->shared_file, PROXY_REPLY_TYPE);
    g_autoptr(GVariantIter) ranks = NULL, aborts = NULL;
    gboolean size_known;
    char *reason, *host;
    g_variant_get(value, "(^ayba*a*)", &reason, &size_known, &ranks, &aborts);
    struct proxy_reply reply = { .no_ranks_reason = intern_unless_empty(reason) ?: "" };
    if (g_variant_iter_n_children(ranks) > 0) {
        reply.job = job_new_empty(NULL);
        reply.job->pid = proxy->leader;
        reply.job->size_known = size_known;
        read_ranks(ranks, reply.job, order);
    }
    if (g_variant_iter_next(aborts, PROXY_ABORT_FORMAT, &host, &reply.aborting.pid,
                            &reply.aborting.error_code))
        reply.aborting.host = intern_unless_empty(host);
    return reply;
}

bool proxy_client_receive(struct proxy_client *proxy, struct rank_order *order, struct proxy_reply *ret)
{
    if (proxy->exiting_pid && waitpid(proxy->exiting_pid, NULL, WNOHANG) != 0)
        proxy->exiting_pid = 0;
    if (!proxy->awaits_reply || !fork_helper_is_readable(proxy->channel, 0))
        return false;
    proxy->awaits_reply = false;
    proxy->needs_release = true;
    int message;
    if (int_socket_receive(proxy->channel, &message))
        *ret = read_reply(proxy, order);
    else
        fail(proxy, "`mpiwhy mpir-proxy` has ended");
    return !proxy->has_failed;
}

void proxy_client_release_ranks(struct proxy_client *proxy)
{
    if (proxy->needs_release)
        int_socket_send(proxy->channel, PROXY_RELEASE);
    proxy->needs_release = false;
}

/* The proxy exits when its channel closes. Not killing it lets a scheduler end the agents' step cleanly. */
void proxy_client_stop(struct proxy_client *proxy)
{
    if (proxy->pid && proxy->exiting_pid) {
        kill(proxy->exiting_pid, SIGKILL);
        waitpid(proxy->exiting_pid, NULL, 0);
    }
    if (proxy->pid) {
        close(proxy->channel);
        close(proxy->shared_file);
    }
    *proxy = (struct proxy_client){ .exiting_pid = proxy->pid ?: proxy->exiting_pid };
}

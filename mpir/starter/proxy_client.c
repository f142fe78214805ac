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

static _Noreturn void become_scout(const struct scout *scout, const char *program)
{
    /* Away from the terminal, neither a debugger's Ctrl-C nor its Ctrl-Z reaches it. */
    setsid();
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    signals_restore();
    int slate = fcntl(scout->slate, F_DUPFD_CLOEXEC, SCOUT_SLATE + 1);
    dup2(scout->channel, STDIN_FILENO);
    dup2(STDERR_FILENO, STDOUT_FILENO);
    dup2(slate, SCOUT_SLATE);
    execl(program, program, "mpir-proxy", g_strdup_printf("%d", scout->leader), NULL);
    print_warning("cannot run %s: %s; install mpiwhy again", program, g_strerror(errno));
    _exit(EXIT_STARTER_FAILED);
}

static bool start(struct scout *scout, GError **error)
{
    g_autofree char *program = install_find(INSTALL_BIN, "mpiwhy", error);
    if (!program)
        return false;
    scout->slate = memfd_create("mpiwhy-slate", MFD_CLOEXEC);
    if (scout->slate < 0) {
        g_set_error(error, MPIWHY_ERROR, ERROR_FAILED, "cannot make a file in memory: %s", g_strerror(errno));
        return false;
    }
    pid_t pid = helper_fork(&scout->channel, error);
    if (pid == 0)
        become_scout(scout, program);
    if (pid < 0)
        close(scout->slate);
    scout->pid = MAX(pid, 0);
    return pid > 0;
}

static void fail(struct scout *scout, const char *why)
{
    print_warning("debuggers will not see the ranks on other nodes, nor any reordering by MPI: %s", why);
    scout_dismiss(scout);
    scout->has_failed = true;
}

bool scout_send(struct scout *scout, pid_t leader, const char *gate_name, const struct daemon *daemon)
{
    if (scout->leader != leader)
        scout_dismiss(scout);
    scout->leader = leader;
    g_autoptr(GError) error = NULL;
    char *no_words[] = { NULL };
    if (!scout->pid && !start(scout, &error))
        fail(scout, error->message);
    else if (slate_write(scout->slate, g_variant_new(SCOUT_ORDERS, gate_name ?: "", daemon->serial,
                                                     daemon->words ?: no_words)) &&
             int_socket_send(scout->channel, SCOUT_LOOK))
        scout->is_out = true;
    else
        fail(scout, "`mpiwhy mpir-proxy` takes no orders");
    return scout->is_out;
}

static const char *intern_unless_empty(char *text)
{
    g_autofree char *owned = text;
    return *owned ? g_intern_string(owned) : NULL;
}

static void read_ranks(GVariantIter *ranks, struct scout_report *report)
{
    struct job_rank rank = { 0 };
    struct mpi_rank told;
    gboolean has_mpi, is_expected;
    char *host, *executable;
    while (g_variant_iter_next(ranks, SCOUT_RANK, &rank.presence, &rank.world, &rank.world_rank, &rank.parent,
                               &rank.pid, &has_mpi, &host, &executable, &is_expected, &told.rank,
                               &told.size)) {
        rank.has_mpi = has_mpi;
        rank.host = intern_unless_empty(host);
        rank.executable = intern_unless_empty(executable);
        g_array_append_val(report->job->ranks, rank);
        g_array_append_val(report->mpi_ranks, told);
        g_byte_array_append(report->is_expected, &(guint8){ is_expected }, 1);
    }
}

static struct scout_report *read_report(int slate)
{
    g_autoptr(GVariant) value = slate_read(slate, SCOUT_REPORT_TYPE);
    g_autoptr(GVariantIter) ranks = NULL, aborts = NULL;
    gboolean size_known;
    struct scout_report *report = g_new0(struct scout_report, 1);
    g_variant_get(value, "(^ayba*a*)", &report->why_empty, &size_known, &ranks, &aborts);
    report->is_expected = g_byte_array_new();
    report->mpi_ranks = g_array_new(FALSE, FALSE, sizeof(struct mpi_rank));
    if (g_variant_iter_n_children(ranks) > 0) {
        report->job = job_new_empty(NULL);
        report->job->size_known = size_known;
        read_ranks(ranks, report);
    }
    char *host;
    if (g_variant_iter_next(aborts, SCOUT_ABORT, &host, &report->aborter.pid, &report->aborter.error_code))
        report->aborter.host = intern_unless_empty(host);
    return report;
}

struct scout_report *scout_receive(struct scout *scout)
{
    if (scout->leaving && waitpid(scout->leaving, NULL, WNOHANG) != 0)
        scout->leaving = 0;
    if (!scout->is_out || poll(&(struct pollfd){ .fd = scout->channel, .events = POLLIN }, 1, 0) <= 0)
        return NULL;
    scout->is_out = false;
    scout->owes_release = true;
    int message;
    if (int_socket_receive(scout->channel, &message))
        return read_report(scout->slate);
    fail(scout, "`mpiwhy mpir-proxy` has ended");
    return NULL;
}

void scout_report_free(struct scout_report *report)
{
    g_clear_pointer(&report->job, job_free);
    g_free(report->why_empty);
    g_byte_array_unref(report->is_expected);
    g_array_unref(report->mpi_ranks);
    g_free(report);
}

void scout_release_ranks(struct scout *scout)
{
    if (scout->owes_release)
        int_socket_send(scout->channel, SCOUT_RELEASE);
    scout->owes_release = false;
}

/* It ends by itself, which lets an srun end its step in good order. */
void scout_dismiss(struct scout *scout)
{
    if (scout->pid && scout->leaving) {
        kill(scout->leaving, SIGKILL);
        waitpid(scout->leaving, NULL, 0);
    }
    if (scout->pid) {
        close(scout->channel);
        close(scout->slate);
    }
    *scout = (struct scout){ .leaving = scout->pid ?: scout->leaving };
}

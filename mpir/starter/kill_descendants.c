#include "mpir/starter/kill_descendants.h"

#include "mpir/launchers/launcher.h"
#include "mpir/launchers/uses_mpi.h"

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

/* Only launchers get time. Local ranks get none. */
#define NOTICE_US (LAUNCHER_NOTICE_MS * G_TIME_SPAN_MILLISECOND)
#define GRACE_US (LAUNCHER_GRACE_MS * G_TIME_SPAN_MILLISECOND)
/* Open MPI does not wait for its srun, which would cancel the finished step if it were asked to end. */
#define COURTESY_US (1 * G_TIME_SPAN_SECOND)
/* For a process that we may not kill, or that is stuck in the kernel. */
#define GIVE_UP_US (10 * G_TIME_SPAN_SECOND)
#define PAUSE_US (5 * G_TIME_SPAN_MILLISECOND)

struct sweep {
    enum job_end end;
    pid_t command;
    GHashTable *asked; /* the pids of launchers that were asked to end */
    GHashTable *killed;
    bool courtesy_is_over;
    bool grace_is_over;
    struct proc *self;
    bool found;
};

static void end_launcher(struct sweep *sweep, struct proc *proc)
{
    sweep->found = true;
    if (sweep->grace_is_over) {
        kill(proc->pid, SIGKILL);
    } else if (sweep->courtesy_is_over && proc->has_execed &&
               g_hash_table_add(sweep->asked, GINT_TO_POINTER(proc->pid))) {
        /* A mere fork is left to its work: srun's cancels the step when srun dies. */
        kill(proc->pid, SIGTERM);
        kill(proc->pid, SIGCONT);
    }
}

static bool is_rank(const struct sweep *sweep, struct proc *proc)
{
    struct seat seat;
    return proc_maps_mpi(proc) ||
           (sweep->end != END_ORDERLY && generic_launcher.read_seat(sweep->self, proc, &seat));
}

/* While it exits or execs, a process does not show what it is. */
static bool is_in_passage(struct proc *proc)
{
    g_autofree char *program = proc_read(proc, "cmdline");
    return !program || !*program;
}

static void sweep_children(struct sweep *sweep, struct proc *parent, bool are_ranks)
{
    const GPtrArray *children = proc_children(parent);
    for (guint i = 0; i < children->len; i++) {
        struct proc *child = children->pdata[i];
        unsigned roles = ROLE_NONE;
        bool is_launcher = launcher_of(child, &roles);
        bool doomed = !is_launcher && (are_ranks || child->pid == sweep->command || is_rank(sweep, child));
        /* A launcher that was left to serve later jobs has no children. */
        if (is_launcher && (sweep->end != END_ORDERLY || proc_children(child)->len > 0))
            end_launcher(sweep, child);
        sweep_children(sweep, child, roles & ROLE_DAEMON || (doomed && child->pid != sweep->command));
        if (doomed && g_hash_table_add(sweep->killed, GINT_TO_POINTER(child->pid)))
            kill(child->pid, SIGKILL);
        sweep->found |=
            g_hash_table_contains(sweep->killed, GINT_TO_POINTER(child->pid)) || is_in_passage(child);
    }
}

static bool sweep_once(struct sweep *sweep)
{
    SCOPED(proc_table) *table = proc_table_new();
    sweep->self = proc_get(table, getpid());
    sweep->found = false;
    if (sweep->self)
        sweep_children(sweep, sweep->self, false);
    for (pid_t pid; (pid = waitpid(-1, NULL, WNOHANG)) > 0;) {
        if (pid == sweep->command)
            sweep->command = 0;
    }
    return sweep->found;
}

void sweep(enum job_end end, pid_t command)
{
    g_autoptr(GHashTable) asked = g_hash_table_new(NULL, NULL), killed = g_hash_table_new(NULL, NULL);
    struct sweep sweep = { .end = end, .command = command, .asked = asked, .killed = killed };
    gint64 began = g_get_monotonic_time(), notice = end == END_ON_PURPOSE ? NOTICE_US : 0;
    /* One pass can miss a process that moves up to us while its parent dies. */
    for (int empty_passes = 0; empty_passes < 2;) {
        gint64 waited = g_get_monotonic_time() - began;
        if (waited > GIVE_UP_US && sweep.grace_is_over)
            return;
        sweep.courtesy_is_over = waited >= notice + (end == END_ORDERLY ? COURTESY_US : 0);
        sweep.grace_is_over = waited > notice + GRACE_US;
        empty_passes = sweep_once(&sweep) ? 0 : empty_passes + 1;
        if (empty_passes == 0)
            g_usleep(PAUSE_US);
    }
}

#include "mpir/starter/kill_descendants.h"

#include "common/foreach.h"
#include "mpir/launchers/launcher.h"
#include "mpir/launchers/uses_mpi.h"

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

/* Launchers get time to exit. Ranks are killed at once. */
#define SELF_EXIT_US (LAUNCHER_SELF_EXIT_MS * G_TIME_SPAN_MILLISECOND)
#define GRACE_US (LAUNCHER_GRACE_MS * G_TIME_SPAN_MILLISECOND)
/* Open MPI does not wait for the scheduler's launcher through which it started its daemons. SIGTERM would
 * make that launcher cancel a step that has finished. */
#define ORDERLY_EXIT_US (1 * G_TIME_SPAN_SECOND)
/* This limits the wait for a process that we may not kill, or that is stuck in the kernel. */
#define GIVE_UP_US (10 * G_TIME_SPAN_SECOND)
#define PAUSE_US (5 * G_TIME_SPAN_MILLISECOND)

struct killer {
    enum job_end end;
    pid_t command;
    GHashTable *terminated; /* the pids of launchers that were sent SIGTERM */
    GHashTable *killed;
    bool may_terminate;
    bool may_kill;
    struct proc *self;
    bool found; /* this pass saw a process that has yet to end */
};

static void end_launcher(struct killer *killer, struct proc *proc)
{
    killer->found = true;
    if (killer->may_kill) {
        kill(proc->pid, SIGKILL);
    } else if (killer->may_terminate && proc->has_execed &&
               g_hash_table_add(killer->terminated, GINT_TO_POINTER(proc->pid))) {
        /* A launcher's fork is left to do its work, which may be to cancel the step when its parent dies. */
        kill(proc->pid, SIGTERM);
        kill(proc->pid, SIGCONT);
    }
}

static bool is_rank(const struct killer *killer, struct proc *proc)
{
    struct rank_env env;
    return proc_maps_mpi(proc) ||
           (killer->end != END_ORDERLY && generic_launcher.read_rank_env(killer->self, proc, &env));
}

/* While it exits or execs, a process does not show what it is. */
static bool is_exiting_or_execing(struct proc *proc)
{
    g_autofree char *program = proc_read(proc, "cmdline");
    return !program || !*program;
}

static void kill_children(struct killer *killer, struct proc *parent, bool are_ranks)
{
    FOR_EACH_PTR (struct proc, child, proc_children(parent)) {
        unsigned roles = ROLE_NONE;
        bool is_launcher = launcher_of(child, &roles);
        bool must_die =
            !is_launcher && (are_ranks || child->pid == killer->command || is_rank(killer, child));
        /* A launcher that was left to serve later jobs has no children. */
        if (is_launcher && (killer->end != END_ORDERLY || proc_children(child)->len > 0))
            end_launcher(killer, child);
        kill_children(killer, child, roles & ROLE_DAEMON || (must_die && child->pid != killer->command));
        if (must_die && g_hash_table_add(killer->killed, GINT_TO_POINTER(child->pid)))
            kill(child->pid, SIGKILL);
        killer->found |= g_hash_table_contains(killer->killed, GINT_TO_POINTER(child->pid)) ||
                         is_exiting_or_execing(child);
    }
}

static bool kill_once(struct killer *killer)
{
    SCOPED(proc_table) *table = proc_table_new();
    killer->self = proc_get(table, getpid());
    killer->found = false;
    if (killer->self)
        kill_children(killer, killer->self, false);
    for (pid_t pid; (pid = waitpid(-1, NULL, WNOHANG)) > 0;)
        if (pid == killer->command)
            killer->command = 0;
    return killer->found;
}

void kill_descendants(enum job_end end, pid_t command)
{
    g_autoptr(GHashTable) terminated = g_hash_table_new(NULL, NULL), killed = g_hash_table_new(NULL, NULL);
    struct killer killer = { .end = end, .command = command, .terminated = terminated, .killed = killed };
    gint64 began = g_get_monotonic_time(), self_exit = end == END_KILLED ? SELF_EXIT_US : 0;
    /* One pass can miss a process that is reparented to us during it. */
    for (int empty_passes = 0; empty_passes < 2;) {
        gint64 waited = g_get_monotonic_time() - began;
        if (waited > GIVE_UP_US && killer.may_kill)
            return;
        killer.may_terminate = waited >= self_exit + (end == END_ORDERLY ? ORDERLY_EXIT_US : 0);
        killer.may_kill = waited > self_exit + GRACE_US;
        empty_passes = kill_once(&killer) ? 0 : empty_passes + 1;
        if (empty_passes == 0)
            g_usleep(PAUSE_US);
    }
}

#include "watch/kill_job.h"

#include "common/error.h"
#include "mpir/launchers/launcher.h"
#include "mpir/launchers/process_id.h"

#include <errno.h>
#include <signal.h>

/* Not a node's daemon, nor a launcher that serves other jobs too. */
static bool has_own_launcher(const struct job *job)
{
    SCOPED(proc_table) *table = proc_table_new();
    struct proc *launcher = job->launcher_pid ? proc_get(table, job->launcher_pid) : NULL;
    unsigned roles = ROLE_NONE;
    return launcher && launcher_of(launcher, &roles) && roles & ROLE_LAUNCHER &&
           (job->pid == job->launcher_pid || job->pid == job->starter_pid);
}

/* A launcher that sees its ranks die reports a failure. One that is asked to end may report success. */
static bool end_launcher(struct process_id launcher, GError **error)
{
    if (process_id_wait(launcher, LAUNCHER_SELF_EXIT_MS) ||
        (process_id_signal(launcher, SIGTERM) &&
         (process_id_wait(launcher, LAUNCHER_GRACE_MS) || process_id_signal(launcher, SIGKILL))))
        return true;
    g_set_error(error, MPIWHY_ERROR, ERROR_DENIED, "cannot signal the launcher, process %d: %s", launcher.pid,
                g_strerror(errno));
    return false;
}

static bool check_all_seen(const struct job *job, GError **error)
{
    FOR_EACH (const struct job_rank, rank, job->ranks) {
        if (rank->presence == RANK_UNREAD) {
            g_set_error(error, MPIWHY_ERROR, ERROR_FAILED,
                        "neither its launcher nor some of its ranks can be reached from here");
            return false;
        }
    }
    return true;
}

bool kill_job(struct live_job *live_job, GError **error)
{
    const struct job *job = live_job_get_job(live_job);
    struct process_id launcher = process_id_of(job->launcher_pid);
    /* The job is found again after that, so the id is of the process that is found. */
    SCOPED(job) *again = launcher.pid ? job_find_multinode(job->pid, NULL) : NULL;
    bool ends_launcher = again && again->launcher_pid == job->launcher_pid && has_own_launcher(again);
    bool is_signalled = live_job_signal(live_job, SIGKILL, error);
    if (!ends_launcher)
        return is_signalled && check_all_seen(job, error);
    return end_launcher(launcher, is_signalled ? error : NULL) && is_signalled;
}

#include "watch/kill_job.h"

#include "common/error.h"
#include "common/int_socket.h"
#include "common/printable.h"
#include "mpir/launchers/launcher.h"
#include "mpir/launchers/process_id.h"
#include "mpir/watcher_protocol.h"

#include <errno.h>
#include <signal.h>

/* We must not end a node's daemon, nor a launcher that also serves other jobs. */
static bool has_own_launcher(const struct job *job)
{
    SCOPED(proc_table) *table = proc_table_new();
    struct proc *launcher = job->launcher_pid ? proc_get(table, job->launcher_pid) : NULL;
    unsigned roles = ROLE_NONE;
    return launcher && launcher_of(launcher, &roles) && roles & ROLE_LAUNCHER &&
           (job->pid == job->launcher_pid || job->pid == job->starter_pid);
}

/* The launcher first gets time to end by itself. When it sees its ranks die it reports a failure, whereas
 * after SIGTERM it may report success. */
static void end_launcher(struct process_id launcher, GError **error)
{
    bool has_ended = process_id_wait(launcher, LAUNCHER_SELF_EXIT_MS) ||
                     (process_id_signal(launcher, SIGTERM) &&
                      (process_id_wait(launcher, LAUNCHER_GRACE_MS) || process_id_signal(launcher, SIGKILL)));
    if (!has_ended)
        g_set_error(error, MPIWHY_ERROR, ERROR_DENIED, "cannot signal the launcher, process %d: %s",
                    launcher.pid, g_strerror(errno));
}

static void kill_ranks_and_launcher(struct live_job *live_job, GError **error)
{
    const struct job *job = live_job_get_job(live_job);
    struct process_id launcher = process_id_of(job->launcher_pid);
    /* Finding the job again afterwards shows that this id is the launcher's, and not of a reused pid. */
    SCOPED(job) *again = launcher.pid ? job_find_multinode(job->pid, NULL) : NULL;
    bool ends_launcher = again && again->launcher_pid == job->launcher_pid && has_own_launcher(again);
    bool is_signalled = live_job_signal(live_job, SIGKILL, error), has_unseen_rank = false;
    if (ends_launcher) {
        end_launcher(launcher, is_signalled ? error : NULL);
    } else if (is_signalled) {
        FOR_EACH (const struct job_rank, rank, job->ranks)
            has_unseen_rank |= rank->presence == RANK_UNREAD;
    }
    if (has_unseen_rank)
        g_set_error(error, MPIWHY_ERROR, ERROR_FAILED,
                    "neither its launcher nor some of its ranks can be reached from here");
}

bool kill_job(struct live_job *live_job, int starter_socket)
{
    g_autoptr(GError) error = NULL;
    if (starter_socket < 0)
        kill_ranks_and_launcher(live_job, &error);
    else if (int_socket_send(starter_socket, WATCHER_KILL_JOB))
        live_job_signal(live_job, SIGKILL, &error);
    if (error)
        print_warning("--kill could not end all of the job: %s; end what is left yourself", error->message);
    return !error;
}

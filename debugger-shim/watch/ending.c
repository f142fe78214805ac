#include "watch/ending.h"

#include "mpir/launchers/launcher.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

/* For the launcher to end the ranks that we could not reach, and to remove its files. */
enum { NOTICE_MS = 2000, GRACE_MS = 3000 };

int ending_open_process(pid_t pid)
{
    return pid > 0 ? (int)syscall(SYS_pidfd_open, pid, 0) : -1;
}

bool ending_has_come(int process, int timeout_ms)
{
    return TEMP_FAILURE_RETRY(poll(&(struct pollfd){ .fd = process, .events = POLLIN }, 1, timeout_ms)) > 0;
}

static void send_signal(int process, int number)
{
    syscall(SYS_pidfd_send_signal, process, number, NULL, 0);
}

/* Not a node's daemon, nor a launcher that serves other jobs too. */
static bool has_own_launcher(const struct job *job)
{
    SCOPED(proc_table) *table = proc_table_new();
    struct proc *launcher = job->launcher_pid ? proc_get(table, job->launcher_pid) : NULL;
    unsigned roles = ROLE_NONE;
    return launcher && launcher_of(launcher, &roles) && roles & ROLE_LAUNCHER &&
           (job->pid == job->launcher_pid || job->pid == job->starter_pid);
}

/* `again` was found after the pidfds were made, so each that it confirms belongs to the process that it
 * means. */
static void kill_confirmed_ranks(const struct job *job, const GArray *processes, const struct job *again)
{
    for (guint i = 0; i < MIN(job->ranks->len, again->ranks->len); i++)
        if (g_array_index(job->ranks, struct job_rank, i).pid ==
            g_array_index(again->ranks, struct job_rank, i).pid)
            send_signal(g_array_index(processes, int, i), SIGKILL);
}

/* A launcher that sees its ranks die reports a failure. One that is asked to end may report success. */
static void end_launcher(int launcher)
{
    if (ending_has_come(launcher, NOTICE_MS))
        return;
    send_signal(launcher, SIGTERM);
    if (!ending_has_come(launcher, GRACE_MS))
        send_signal(launcher, SIGKILL);
}

void ending_kill_job(struct survey *survey)
{
    const struct job *job = survey_job(survey);
    g_autoptr(GArray) processes = g_array_new(FALSE, FALSE, sizeof(int));
    FOR_EACH (const struct job_rank, rank, job->ranks) {
        int process = ending_open_process(rank->presence == RANK_HERE ? rank->pid : 0);
        g_array_append_val(processes, process);
    }
    int launcher = ending_open_process(job->launcher_pid);
    g_array_append_val(processes, launcher);
    SCOPED(job) *again = job_find(job->pid, NULL);
    bool ends_launcher =
        again && launcher >= 0 && again->launcher_pid == job->launcher_pid && has_own_launcher(again);
    if (again)
        kill_confirmed_ranks(job, processes, again);
    if (ends_launcher)
        end_launcher(launcher);
    FOR_EACH (const int, process, processes)
        if (*process >= 0)
            close(*process);
}

#include "watch/ending.h"

#include "mpir/launchers/launcher.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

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

/* A launcher that sees its ranks die reports a failure. One that is asked to end may report success. */
static void end_launcher(int launcher)
{
    if (ending_has_come(launcher, LAUNCHER_NOTICE_MS))
        return;
    send_signal(launcher, SIGTERM);
    if (!ending_has_come(launcher, LAUNCHER_GRACE_MS))
        send_signal(launcher, SIGKILL);
}

void ending_kill_job(struct survey *survey)
{
    const struct job *job = survey_job(survey);
    int launcher = ending_open_process(job->launcher_pid);
    /* The job is found again after the pidfd is made, which therefore belongs to the process that is found.
     */
    SCOPED(job) *again = launcher >= 0 ? job_find_spread(job->pid, NULL) : NULL;
    bool ends_launcher = again && again->launcher_pid == job->launcher_pid && has_own_launcher(again);
    survey_signal(survey, SIGKILL);
    if (ends_launcher)
        end_launcher(launcher);
    if (launcher >= 0)
        close(launcher);
}

#include "mpir/starter/attach.h"

#include "common/error.h"
#include "common/printable.h"
#include "mpir/starter/debugger_support.h"

static bool fill_tables(struct debugger_support *support, GError **error)
{
    bool has_ended = false;
    support->discovery.next_search_us = 0;
    while (support->announcer.is_attaching && !support->discovery.no_ranks_reason && !has_ended)
        has_ended = debugger_support_wait(support, -1, -1).job_has_ended;
    if (support->announcer.is_attaching)
        g_set_error_literal(error, MPIWHY_ERROR, ERROR_GONE,
                            support->discovery.no_ranks_reason
                                ?: "the job has ended; `mpiwhy jobs` lists those that are left");
    return !support->announcer.is_attaching;
}

bool attach_serve(const char *target, GError **error)
{
    guint64 pid;
    if (!g_ascii_string_to_unsigned(target, 10, 1, G_MAXINT, &pid, NULL)) {
        g_set_error(error, MPIWHY_ERROR, ERROR_USAGE, "'%s' is not a pid; `mpiwhy jobs` lists your jobs",
                    target);
        return false;
    }
    SCOPED(job) *job = job_find_multinode((pid_t)pid, error);
    if (!job)
        return false;
    struct debugger_support support;
    debugger_support_init(&support, NULL);
    if (!announce_attach(&support.announcer, job, error) || !fill_tables(&support, error))
        return false;
    print_warning("process %d is the MPIR starter of job %d; attach your debugger to it", getpid(), job->pid);
    while (!debugger_support_wait(&support, -1, -1).job_has_ended)
        continue;
    return true;
}

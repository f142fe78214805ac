#include "mpir/starter/attach.h"

#include "common/error.h"
#include "common/printable.h"
#include "mpir/starter/debugger_support.h"

static bool fill_tables(struct service *service, GError **error)
{
    bool has_ended = false;
    service->lookout.next_look_us = 0;
    while (service->roster.waits_for_nobody && !service->lookout.why_empty && !has_ended)
        has_ended = service_wait(service, -1, -1).job_has_ended;
    if (service->roster.waits_for_nobody)
        g_set_error_literal(error, MPIWHY_ERROR, ERROR_GONE,
                            service->lookout.why_empty
                                ?: "the job has ended; `mpiwhy jobs` lists those that are left");
    return !service->roster.waits_for_nobody;
}

bool attach_serve(const char *target, GError **error)
{
    guint64 pid;
    if (!g_ascii_string_to_unsigned(target, 10, 1, G_MAXINT, &pid, NULL)) {
        g_set_error(error, MPIWHY_ERROR, ERROR_USAGE, "'%s' is not a pid; `mpiwhy jobs` lists your jobs",
                    target);
        return false;
    }
    SCOPED(job) *job = job_find_spread((pid_t)pid, error);
    if (!job)
        return false;
    struct service service;
    service_init(&service, NULL);
    if (!roster_adopt(&service.roster, job, error))
        return false;
    if (!fill_tables(&service, error))
        return false;
    print_warning("process %d is the MPIR starter of job %d; attach your debugger to it", getpid(), job->pid);
    while (!service_wait(&service, -1, -1).job_has_ended)
        continue;
    return true;
}

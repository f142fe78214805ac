#include "mpir/starter/attach.h"

#include "common/error.h"
#include "common/printable.h"
#include "mpir/starter/mpir_session.h"

static bool fill_tables(struct mpir_session *session, GError **error)
{
    bool has_ended = false;
    session->discovery.next_search_us = 0;
    while (session->events.is_attaching && !session->discovery.no_ranks_reason && !has_ended)
        has_ended = mpir_session_wait(session, -1, -1).job_has_ended;
    if (session->events.is_attaching)
        g_set_error_literal(error, MPIWHY_ERROR, ERROR_GONE,
                            session->discovery.no_ranks_reason
                                ?: "the job has ended; `mpiwhy jobs` lists those that are left");
    return !session->events.is_attaching;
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
    struct mpir_session session;
    mpir_session_init(&session, NULL);
    if (!mpir_events_attach(&session.events, job, error) || !fill_tables(&session, error))
        return false;
    print_warning("process %d is the MPIR starter of job %d; attach your debugger to it", getpid(), job->pid);
    while (!mpir_session_wait(&session, -1, -1).job_has_ended)
        continue;
    return true;
}

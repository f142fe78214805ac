#include "watch/sibling_jobs.h"

#include "common/error.h"
#include "common/printable.h"
#include "mpir/launchers/job_root.h"

#define CHECK_PAUSE_US (5 * G_TIME_SPAN_SECOND)

/* The starter's job goes by its launcher's pid if there are others. */
static bool shows_several_jobs(const struct job *job, const GError *failure)
{
    return job ? job->pid == job->launcher_pid : g_error_matches(failure, MPIWHY_ERROR, ERROR_USAGE);
}

static void tell(struct sibling_jobs *siblings)
{
    if (!siblings->is_told)
        print_warning("several jobs run at once, and at most one is watched; put `mpiwhy run` before each "
                      "launcher instead");
    siblings->is_told = true;
}

bool sibling_jobs_exist(const struct sibling_jobs *siblings)
{
    if (!siblings->starter)
        return false;
    g_autoptr(GError) failure = NULL;
    SCOPED(job) *job = job_find_multinode(siblings->starter, &failure);
    return shows_several_jobs(job, failure);
}

bool sibling_jobs_note(struct sibling_jobs *siblings, const struct job *job, const GError *failure)
{
    bool is_present = siblings->starter && shows_several_jobs(job, failure);
    if (is_present)
        tell(siblings);
    return is_present;
}

/* Far cheaper than finding the jobs, since it reads no rank. */
static bool has_several_launchers(pid_t starter)
{
    SCOPED(proc_table) *table = proc_table_new();
    struct proc *proc = starter ? proc_get(table, starter) : NULL;
    g_autoptr(GArray) roots = proc ? job_roots_of(proc) : NULL;
    return roots && roots->len > 1;
}

void sibling_jobs_check(struct sibling_jobs *siblings)
{
    gint64 now = g_get_monotonic_time();
    if (siblings->is_told || now - siblings->checked_us < CHECK_PAUSE_US)
        return;
    siblings->checked_us = now;
    if (has_several_launchers(siblings->starter))
        tell(siblings);
}

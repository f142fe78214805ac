#include "watch/sibling_jobs.h"

#include "common/error.h"
#include "common/printable.h"
#include "mpir/launchers/job_root.h"

#define POLL_PERIOD_US (5 * G_TIME_SPAN_SECOND)

static bool has_warned;

static void warn_once(void)
{
    if (!has_warned)
        print_warning("several jobs run at once, and at most one is watched; put `mpiwhy run` before each "
                      "launcher instead");
    has_warned = true;
}

/* If the starter has several jobs, the one that is found has its launcher's pid, or else none is chosen. */
static bool shows_several_jobs(const struct job *job, const GError *failure)
{
    return job ? job->pid == job->launcher_pid : g_error_matches(failure, MPIWHY_ERROR, ERROR_USAGE);
}

bool sibling_jobs_exist(pid_t starter)
{
    g_autoptr(GError) failure = NULL;
    SCOPED(job) *job = starter ? job_find_multinode(starter, &failure) : NULL;
    return shows_several_jobs(job, failure);
}

bool sibling_jobs_warn(pid_t starter, const struct job *job, const GError *failure)
{
    bool has_siblings = starter && shows_several_jobs(job, failure);
    if (has_siblings)
        warn_once();
    return has_siblings;
}

/* Counting launchers is far cheaper than finding the jobs, since it reads no rank. */
void sibling_jobs_poll(pid_t starter)
{
    static gint64 polled_us;
    if (!starter || has_warned || g_get_monotonic_time() - polled_us < POLL_PERIOD_US)
        return;
    polled_us = g_get_monotonic_time();
    SCOPED(proc_table) *table = proc_table_new();
    struct proc *proc = proc_get(table, starter);
    g_autoptr(GArray) roots = proc ? job_roots_of(proc) : NULL;
    if (roots && roots->len > 1)
        warn_once();
}

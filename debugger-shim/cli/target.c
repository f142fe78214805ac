#include "cli/target.h"

#include "common/error.h"
#include "snapshot/bridges_jobs.h"

#include <string.h>

bool target_is_pid(const char *target)
{
    return target[0] && !target[strspn(target, "0123456789")];
}

static struct job *only_job(GError **error)
{
    g_autoptr(GPtrArray) jobs = job_list();
    if (jobs->len == 1)
        return g_ptr_array_steal_index(jobs, 0);
    if (jobs->len == 0) {
        g_set_error(error, MPIWHY_ERROR, ERROR_GONE,
                    "you have no MPI job on this machine; start one with `mpiwhy run -- mpiexec ...`, or "
                    "give a job's pid");
        return NULL;
    }
    report_jobs(jobs, &(struct report_options){ .out = stderr });
    g_set_error(error, MPIWHY_ERROR, ERROR_USAGE, "you have %u MPI jobs; give the pid of one", jobs->len);
    return NULL;
}

static struct job *named_job(const char *target, GError **error)
{
    guint64 pid;
    if (!target_is_pid(target))
        g_set_error(error, MPIWHY_ERROR, ERROR_USAGE,
                    "'%s' is neither a command nor a pid; `mpiwhy --help` lists the commands, and `mpiwhy "
                    "jobs` the pids",
                    target);
    else if (!g_ascii_string_to_unsigned(target, 10, 1, G_MAXINT, &pid, NULL))
        g_set_error(error, MPIWHY_ERROR, ERROR_GONE, "there is no process %s; `mpiwhy jobs` lists your jobs",
                    target);
    else
        return job_find((pid_t)pid, error);
    return NULL;
}

struct job *target_find(const struct request *request, GError **error)
{
    SCOPED(job) *job = request->target ? named_job(request->target, error) : only_job(error);
    SCOPED(binary_cache) *cache = binary_cache_new();
    if (job)
        bridges_extend_job(job, cache);
    const rankset *ranks = request->report.ranks;
    int last = ranks ? g_array_index(ranks, struct rank_range, ranks->len - 1).last : 0;
    if (!job || last < (int)job->ranks->len)
        return g_steal_pointer(&job);
    g_set_error(error, MPIWHY_ERROR, ERROR_USAGE, "job %d has no rank %d; its ranks are 0-%u", job->pid, last,
                job->ranks->len - 1);
    return NULL;
}

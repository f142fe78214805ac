#include "cli/target.h"

#include "cli/memory.h"
#include "common/error.h"
#include "scheduler/slurm/steps.h"
#include "snapshot/file.h"
#include "target/core.h"

#include <string.h>
#include <unistd.h>

bool target_is_pid(const char *target)
{
    return target[0] && !target[strspn(target, "0123456789")];
}

bool target_is_live(const char *target)
{
    return target_is_pid(target) || g_str_has_prefix(target, SLURM_TARGET);
}

/* Only its nodes know what a launcher runs that has no rank beside it. */
static void ask_nodes_about(struct job *job, const struct request *request)
{
    SCOPED(live_job) *live_job = live_job_open(job->pid, &request->remote, NULL);
    if (!live_job || !live_job_find_ranks(live_job, NULL))
        return;
    g_array_unref(job->ranks);
    job->ranks = g_array_copy(live_job_get_job(live_job)->ranks);
    job->size_known = live_job_get_job(live_job)->size_known;
}

static GPtrArray *list_jobs(const struct request *request)
{
    GPtrArray *jobs = job_list();
    steps_add_jobs(jobs, remote_options_timeout(&request->remote));
    return jobs;
}

static void complete_jobs(GPtrArray *jobs, const struct request *request)
{
    for (guint i = 0; i < jobs->len; i++)
        if (((struct job *)jobs->pdata[i])->ranks->len == 0)
            ask_nodes_about(jobs->pdata[i], request);
}

GPtrArray *target_list(const struct request *request)
{
    GPtrArray *jobs = list_jobs(request);
    complete_jobs(jobs, request);
    return jobs;
}

static struct job *only_job(const struct request *request, GError **error)
{
    g_autoptr(GPtrArray) jobs = list_jobs(request);
    if (jobs->len == 1)
        return g_ptr_array_steal_index(jobs, 0);
    if (jobs->len == 0) {
        g_set_error(error, MPIWHY_ERROR, ERROR_GONE,
                    "you have no MPI job on this machine; start one with `mpiwhy run -- mpiexec ...`, or "
                    "give a job's pid");
        return NULL;
    }
    complete_jobs(jobs, request);
    report_jobs(jobs, &(struct report_options){ .out = stderr });
    g_set_error(error, MPIWHY_ERROR, ERROR_USAGE, "you have %u MPI jobs; give the pid of one", jobs->len);
    return NULL;
}

static struct job *named_job(const char *target, GError **error)
{
    if (g_str_has_prefix(target, SLURM_TARGET)) {
        struct job *job = job_new_empty("slurm");
        job->scheduler_id = g_intern_string(target);
        return job;
    }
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
        return job_find_multinode((pid_t)pid, error);
    return NULL;
}

static bool has_ranks(const struct request *request, int size, GError **error)
{
    const rankset *ranks = request->report.ranks;
    int last = ranks ? g_array_index(ranks, struct rank_range, ranks->len - 1).last : 0;
    if (last >= size)
        g_set_error(error, MPIWHY_ERROR, ERROR_USAGE, "the job has no rank %d; its ranks are 0-%d", last,
                    size - 1);
    return last < size;
}

static struct job *any_job(const struct request *request, GError **error)
{
    return request->target ? named_job(request->target, error) : only_job(request, error);
}

/* Takes over a job that only Slurm has named, and finds it anew from its launcher. */
static struct job *job_by_launcher(struct job *job, const struct request *request, GError **error)
{
    const char *step = job->scheduler_id, *command = request->command->name;
    SCOPED(live_job) *live_job = live_job_new(job, &request->remote);
    if (!live_job_find_ranks(live_job, error))
        return NULL;
    struct host_pid launcher = live_job_launcher(live_job);
    if (host_pid_if_local(launcher))
        return job_find_multinode(launcher.pid, error);
    g_autofree char *cure =
        launcher.pid ? g_strdup_printf("run `mpiwhy %s %d` on %s", command, launcher.pid, launcher.host)
                     : NULL;
    g_set_error(error, MPIWHY_ERROR, ERROR_USAGE, "`mpiwhy %s` needs a process of %s on this machine; %s",
                command, step, cure ?: "give the pid of its launcher, on the node where that runs");
    return NULL;
}

struct job *target_find(const struct request *request, GError **error)
{
    struct job *job = any_job(request, error);
    return job && !job->pid ? job_by_launcher(job, request, error) : job;
}

struct live_job *target_open(const struct request *request, GError **error)
{
    struct remote_options remote = request->remote;
    remote.shows_progress = isatty(STDERR_FILENO);
    struct job *job = any_job(request, error);
    SCOPED(live_job) *live_job = job ? live_job_new(job, &remote) : NULL;
    return live_job && live_job_find_ranks(live_job, error) &&
                   has_ranks(request, (int)live_job_get_job(live_job)->ranks->len, error)
               ? g_steal_pointer(&live_job)
               : NULL;
}

static struct snapshot *load_snapshot(const char *path, size_t data_bytes, GError **error)
{
    memory_heed_control_group();
    return snapshot_load(path, data_bytes, error);
}

struct snapshot *target_load(const struct request *request, const struct collect_options *options,
                             GError **error)
{
    char *const *paths = (char *const *)request->files->pdata;
    SCOPED(snapshot) *snapshot = NULL;
    if (!g_file_test(paths[0], G_FILE_TEST_EXISTS))
        g_set_error(error, MPIWHY_ERROR, ERROR_USAGE,
                    "'%s' is neither a command, a pid nor a file; `mpiwhy --help` lists the commands, and "
                    "`mpiwhy jobs` the pids",
                    paths[0]);
    else if (paths[1] || core_is_core_file(paths[0]))
        snapshot = collect_cores(paths, options, error);
    else if (options->reader.dll)
        g_set_error(error, MPIWHY_ERROR, ERROR_USAGE,
                    "a snapshot's queues were read when it was saved; give --dll to `mpiwhy snapshot`");
    else
        snapshot = load_snapshot(paths[0], options->reader.data_bytes, error);
    return snapshot && has_ranks(request, snapshot_size(snapshot), error) ? g_steal_pointer(&snapshot) : NULL;
}

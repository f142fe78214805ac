#include "cli/target.h"

#include "cli/out_of_memory.h"
#include "common/error.h"
#include "common/foreach.h"
#include "report/text/listings.h"
#include "scheduler/scheduler.h"
#include "snapshot/file.h"
#include "snapshot/schema.h"
#include "snapshot/variable_path.h"
#include "target/core.h"

#include <string.h>
#include <unistd.h>

bool target_is_pid(const char *target)
{
    return target[0] && !target[strspn(target, "0123456789")];
}

bool target_is_live(const char *target)
{
    return target_is_pid(target) || scheduler_of(target);
}

static bool is_snapshot_file(const char *path)
{
    char start[4096] = "";
    FILE *file = g_file_test(path, G_FILE_TEST_IS_REGULAR) ? fopen(path, "re") : NULL;
    bool has_key = file && fgets(start, sizeof start, file) && strstr(start, "\"" SNAPSHOT_VERSION_KEY "\"");
    if (file)
        fclose(file);
    return has_key;
}

bool target_is_likely(const char *word)
{
    SCOPED(variable_path) *name = variable_path_parse(word, NULL);
    if (!name)
        return target_is_live(word) || strchr(word, '/') || g_str_has_prefix(word, "core.") ||
               g_str_has_suffix(word, ".jsonl") || g_file_test(word, G_FILE_TEST_EXISTS);
    return g_str_has_suffix(word, ".jsonl") || is_snapshot_file(word) ||
           (g_file_test(word, G_FILE_TEST_IS_REGULAR) && core_is_core_file(word));
}

static GPtrArray *list_jobs(const struct cli_args *args)
{
    GPtrArray *jobs = job_list();
    for (size_t i = 0; schedulers[i]; i++)
        schedulers[i]->add_jobs(jobs, remote_options_timeout(&args->remote));
    return jobs;
}

/* If a launcher has no rank on this machine, only its other nodes know what it runs. */
static void fill_in_remote_ranks(GPtrArray *jobs, const struct cli_args *args)
{
    FOR_EACH_PTR (struct job, job, jobs) {
        SCOPED(live_job) *live_job =
            job->ranks->len == 0 ? live_job_open(job->pid, &args->remote, NULL) : NULL;
        if (!live_job || !live_job_find_ranks(live_job, NULL))
            continue;
        g_array_unref(job->ranks);
        job->ranks = g_array_copy(live_job_get_job(live_job)->ranks);
        job->size_known = live_job_get_job(live_job)->size_known;
    }
}

GPtrArray *target_list(const struct cli_args *args)
{
    GPtrArray *jobs = list_jobs(args);
    fill_in_remote_ranks(jobs, args);
    return jobs;
}

static struct job *find_only_job(const struct cli_args *args, GError **error)
{
    g_autoptr(GPtrArray) jobs = list_jobs(args);
    if (jobs->len == 1)
        return g_ptr_array_steal_index(jobs, 0);
    if (jobs->len == 0) {
        g_set_error(error, MPIWHY_ERROR, ERROR_GONE,
                    "you have no MPI job on this machine; start one with `mpiwhy run -- mpiexec ...`, or "
                    "give a job's pid");
        return NULL;
    }
    fill_in_remote_ranks(jobs, args);
    report_jobs(jobs, &(struct report_options){ .out = stderr });
    g_set_error(error, MPIWHY_ERROR, ERROR_USAGE, "you have %u MPI jobs; give the pid of one", jobs->len);
    return NULL;
}

static struct job *find_named_job(const char *target, GError **error)
{
    if (scheduler_of(target)) {
        struct job *job = job_new_empty(scheduler_of(target)->name);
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
        return job_find_to_inspect((pid_t)pid, error);
    return NULL;
}

static bool check_rank_option(const struct cli_args *args, int size, GError **error)
{
    const rankset *ranks = args->report.ranks;
    int last = ranks ? g_array_index(ranks, struct rank_range, ranks->len - 1).last : 0;
    if (last >= size)
        g_set_error(error, MPIWHY_ERROR, ERROR_USAGE, "the job has no rank %d; its ranks are 0-%d", last,
                    size - 1);
    return last < size;
}

static struct job *find_job(const struct cli_args *args, GError **error)
{
    return args->target ? find_named_job(args->target, error) : find_only_job(args, error);
}

/* Takes ownership of a job that is known only from a scheduler, and finds it again from its launcher. */
static struct job *find_job_by_launcher(struct job *job, const struct cli_args *args, GError **error)
{
    const char *step = job->scheduler_id, *command = args->command->name;
    SCOPED(live_job) *live_job = live_job_new(job, &args->remote);
    if (!live_job_find_ranks(live_job, error))
        return NULL;
    struct host_pid launcher = live_job_launcher(live_job);
    if (host_pid_if_local(launcher))
        return job_find_multinode(launcher.pid, error);
    g_autofree char *advice =
        launcher.pid ? g_strdup_printf("run `mpiwhy %s %d` on %s", command, launcher.pid, launcher.host)
                     : NULL;
    g_set_error(error, MPIWHY_ERROR, ERROR_USAGE, "`mpiwhy %s` needs a process of %s on this machine; %s",
                command, step, advice ?: "give the pid of its launcher, on the node where that runs");
    return NULL;
}

struct job *target_find(const struct cli_args *args, GError **error)
{
    struct job *job = find_job(args, error);
    return job && !job->pid ? find_job_by_launcher(job, args, error) : job;
}

struct live_job *target_open(const struct cli_args *args, GError **error)
{
    struct remote_options remote = args->remote;
    remote.shows_progress = isatty(STDERR_FILENO);
    struct job *job = find_job(args, error);
    SCOPED(live_job) *live_job = job ? live_job_new(job, &remote) : NULL;
    return live_job && live_job_find_ranks(live_job, error) &&
                   check_rank_option(args, (int)live_job_get_job(live_job)->ranks->len, error)
               ? g_steal_pointer(&live_job)
               : NULL;
}

/* As with the contents of messages, a string or an array goes into a page or a copy only if it is asked for.
 */
static void drop_unasked_variables(struct rank *rank, const char *const *names)
{
    guint kept = 0;
    FOR_EACH (const struct variable, variable, rank->variables)
        if (!variable->is_requested || (names && variable->name && g_strv_contains(names, variable->name)))
            g_array_index(rank->variables, struct variable, kept++) = *variable;
    if (rank->variables)
        g_array_set_size(rank->variables, kept);
}

static struct snapshot *load_snapshot(const char *path, const struct collect_options *options, GError **error)
{
    out_of_memory_apply_cgroup_limit();
    struct snapshot *snapshot = snapshot_load(path, options->reader.data_bytes, error);
    if (snapshot)
        FOR_EACH (struct rank, rank, snapshot->ranks)
            drop_unasked_variables(rank, options->variables);
    return snapshot;
}

struct snapshot *target_load(const struct cli_args *args, const struct collect_options *options,
                             GError **error)
{
    char *const *paths = (char *const *)args->files->pdata;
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
        snapshot = load_snapshot(paths[0], options, error);
    return snapshot && check_rank_option(args, snapshot_size(snapshot), error) ? g_steal_pointer(&snapshot)
                                                                               : NULL;
}

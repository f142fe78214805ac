#include "cluster/live_job.h"

#include "cluster/local_ranks.h"
#include "cluster/multinode.h"
#include "cluster/snapshot_merge.h"
#include "collect/connected_jobs.h"
#include "collect/ended_ranks.h"
#include "collect/errors/logged.h"
#include "collect/exit_records.h"
#include "collect/mpi_names.h"
#include "collect/mpi_rank.h"
#include "common/error.h"
#include "mpir/launchers/job_key.h"
#include "scheduler/scheduler.h"

struct live_job {
    struct job *job;
    guint own_rank_count; /* the ranks after these belong to other jobs that are connected to it */
    gint64 found_us;
    bool has_unused_table; /* the ranks have just been found, so the next call need not search again */
    struct rank_cache *rank_cache;
    struct rank_order *rank_order;
    struct remote_options remote;
    struct multinode *multinode; /* NULL while the job has no other node */
};

static void replace_job(struct live_job *live_job, struct job *job)
{
    /* A script may have gone on to its next job. */
    if (live_job->job && live_job->job->launcher_pid != job->launcher_pid)
        g_clear_pointer(&live_job->rank_order, rank_order_free);
    live_job->rank_order = live_job->rank_order ?: rank_order_new();
    g_clear_pointer(&live_job->job, job_free);
    live_job->job = job;
    live_job->own_rank_count = job->ranks->len;
    live_job->found_us = g_get_monotonic_time();
    if (!job_is_multinode(job))
        connected_jobs_append(job, live_job->rank_cache);
}

struct live_job *live_job_new(struct job *job, const struct remote_options *remote)
{
    struct live_job *live_job = g_new(struct live_job, 1);
    *live_job = (struct live_job){ .has_unused_table = !job_is_multinode(job),
                                   .rank_cache = rank_cache_new(),
                                   .remote = *remote };
    replace_job(live_job, job);
    return live_job;
}

struct live_job *live_job_open(pid_t pid, const struct remote_options *remote, GError **error)
{
    struct job *job = job_find_to_inspect(pid, error);
    return job ? live_job_new(job, remote) : NULL;
}

void live_job_free(struct live_job *live_job)
{
    g_clear_pointer(&live_job->multinode, multinode_free);
    job_free(live_job->job);
    rank_cache_free(live_job->rank_cache);
    rank_order_free(live_job->rank_order);
    g_free(live_job);
}

void live_job_free_before_exit(struct live_job *live_job)
{
    static struct live_job *volatile left; /* so that a leak checker finds it */
    g_clear_pointer(&live_job->multinode, multinode_free);
    if (left)
        live_job_free(left);
    left = live_job;
}

const struct job *live_job_get_job(const struct live_job *live_job)
{
    return live_job->job;
}

const struct rank_order *live_job_rank_order(const struct live_job *live_job)
{
    return live_job->rank_order;
}

/* Searches this machine again. A job that is still starting may turn out to have other nodes. */
static bool find_local_job(struct live_job *live_job, GError **error)
{
    if (live_job->multinode)
        return true;
    if (!live_job->has_unused_table && live_job->job->pid) {
        struct job *job = job_find_to_inspect(live_job->job->pid, NULL);
        if (!job) {
            g_set_error(error, MPIWHY_ERROR, ERROR_GONE,
                        "job %d ended during the inspection; `mpiwhy jobs` lists the jobs that are left",
                        live_job->job->pid);
            return false;
        }
        replace_job(live_job, job);
    }
    if (job_is_multinode(live_job->job))
        live_job->multinode = multinode_new(live_job->job, live_job->rank_cache, &live_job->remote, error);
    return live_job->multinode || !job_is_multinode(live_job->job);
}

bool live_job_find_ranks(struct live_job *live_job, GError **error)
{
    if (live_job->has_unused_table)
        return true;
    live_job->has_unused_table = find_local_job(live_job, error) &&
                                 (!live_job->multinode || multinode_find_ranks(live_job->multinode, error));
    return live_job->has_unused_table;
}

struct host_pid live_job_launcher(const struct live_job *live_job)
{
    return multinode_launcher(live_job->multinode);
}

/* `result` is a node's result of AGENT_READ_MPI_RANKS, or NULL. */
static struct mpi_rank find_in_result(GVariant *result, pid_t pid)
{
    gsize count = 0;
    const struct {
        gint32 pid;
        struct mpi_rank rank;
    } *list = result ? g_variant_get_fixed_array(result, &count, sizeof *list) : NULL;
    for (gsize i = 0; i < count; i++)
        if (list[i].pid == pid)
            return list[i].rank;
    return (struct mpi_rank){ -1, 0 };
}

/* Reads the MPI rank of each process for which no inspection has shown it. If `library` is NULL, only the
 * recorder is read. */
static void read_mpi_ranks(struct live_job *live_job, const struct reader_options *library)
{
    const struct job *job = live_job->job;
    if (!(library || job->has_recorder) || !rank_order_is_incomplete(live_job->rank_order, job))
        return;
    GHashTable *results = live_job_broadcast(
        live_job, AGENT_READ_MPI_RANKS, g_variant_new("(bb)", library != NULL, library && library->trust));
    for (guint task = 0; task < job->ranks->len; task++) {
        const struct job_rank *listed = &g_array_index(job->ranks, struct job_rank, task);
        if (!listed->id.pid || rank_order_get(live_job->rank_order, job, task).rank >= 0)
            continue;
        struct mpi_rank rank =
            results ? find_in_result(g_hash_table_lookup(results, listed->id.host), listed->id.pid)
                    : mpi_rank_read(listed, live_job->rank_cache, library);
        rank_order_set(live_job->rank_order, job, task, rank);
    }
}

struct snapshot *live_job_list_ranks(struct live_job *live_job, GError **error)
{
    if (!live_job_find_ranks(live_job, error))
        return NULL;
    live_job->has_unused_table = false;
    struct snapshot *table = live_job->multinode
                                 ? snapshot_merge_unread(live_job->multinode->node_set->nodes, live_job->job)
                                 : collect_proctable(live_job->job);
    read_mpi_ranks(live_job, &(struct reader_options){ 0 });
    mpi_ranks_reorder(table, live_job->job, live_job->rank_order);
    return table;
}

static bool check_some_rank_read(const struct live_job *live_job, const struct snapshot *snapshot,
                                 GError **error)
{
    if (snapshot->leftovers)
        return true;
    const char *reason = NULL;
    FOR_EACH (const struct rank, rank, snapshot->ranks) {
        if (rank->presence == RANK_PRESENT)
            return true;
        if (!reason && rank->presence == RANK_UNREAD && rank->id.pid)
            reason = rank->unread_reason;
    }
    if (live_job->multinode && !node_set_check_reachable(live_job->multinode->node_set, error))
        return false;
    if (reason)
        g_set_error(error, MPIWHY_ERROR, ERROR_DENIED, "%s", reason);
    else
        g_set_error(
            error, MPIWHY_ERROR, ERROR_GONE,
            "the ranks of job %s ended during the inspection; `mpiwhy jobs` lists the jobs that are left",
            job_name(live_job->job));
    return false;
}

static rankset *tasks_of(const struct live_job *live_job, const rankset *ranks)
{
    g_autoptr(GArray) order = rank_order_tasks(live_job->rank_order, live_job->job);
    rankset *tasks = rankset_new();
    for (guint i = 0; i < order->len; i++)
        if (rankset_has(ranks, (int)i) && g_array_index(order, int, i) >= 0)
            rankset_append_unsorted(tasks, g_array_index(order, int, i));
    rankset_normalize(tasks);
    return tasks;
}

/* Only the scheduler knows the log of a job whose launcher runs on another machine. */
static void read_job_log(const struct live_job *live_job, struct snapshot *snapshot)
{
    const struct job *job = live_job->job;
    const struct scheduler *scheduler = scheduler_of(job->scheduler_id);
    struct log_file log = log_file_of_launcher(job->launcher_pid ?: job->pid);
    const char *path = !log.name && scheduler
                           ? scheduler->find_log(job->scheduler_id, remote_options_timeout(&live_job->remote))
                           : NULL;
    log = path ? log_file_at(path) : log;
    logged_errors_read_shared(snapshot, job, &log);
    log_file_clear(&log);
}

/* A progress check needs this only to tell a job that has ended from one whose launcher still waits. */
static bool needs_ended_ranks(const struct snapshot *snapshot, enum collect_depth depth)
{
    bool has_ended = false, has_process = false;
    FOR_EACH (const struct rank, rank, snapshot->ranks) {
        has_ended |= rank_lacks_process(rank);
        has_process |= rank->presence == RANK_PRESENT;
    }
    return has_ended && (!has_process || !collect_is_progress_check(depth));
}

static void read_ended_ranks(struct live_job *live_job, struct snapshot *snapshot)
{
    if (live_job->multinode) {
        ended_ranks_attach(snapshot,
                           node_set_broadcast(live_job->multinode->node_set, AGENT_READ_ENDED_RANKS, NULL));
        return;
    }
    SCOPED(proc_table) *table = proc_table_new();
    struct job_root root = job_root_above(proc_get(table, live_job->job->launcher_pid));
    if (!root.launcher)
        return;
    g_autoptr(GHashTable) results = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_variant_unref);
    g_hash_table_insert(
        results, NULL, g_variant_ref_sink(ended_ranks_read(root, job_key_of_root(root.launcher, root.proc))));
    ended_ranks_attach(snapshot, results);
}

/* The code that this calls works in the launcher's order of ranks, and its callers work in MPI's order. */
struct snapshot *live_job_inspect(struct live_job *live_job, const struct collect_options *options,
                                  GError **error)
{
    bool is_found = !job_is_multinode(live_job->job) &&
                    local_ranks_are_current(live_job->job->ranks, live_job->found_us, options->depth);
    if (!is_found && !find_local_job(live_job, error))
        return NULL;
    live_job->has_unused_table = false;
    const struct reader_options *library =
        collect_is_progress_check(options->depth) ? NULL : &options->reader;
    if (options->only)
        read_mpi_ranks(live_job, library);
    g_autoptr(rankset) tasks = options->only ? tasks_of(live_job, options->only) : NULL;
    struct collect_options task_options = *options;
    task_options.only = tasks;
    SCOPED(snapshot) *snapshot = live_job->multinode
                                     ? multinode_inspect(live_job->multinode, &task_options, error)
                                     : collect(live_job->job, NULL, live_job->rank_cache, &task_options);
    if (snapshot && needs_ended_ranks(snapshot, options->depth))
        read_ended_ranks(live_job, snapshot);
    /* If only some ranks were asked for, it is not an error that none of them can be read. */
    if (!snapshot || !(options->only || check_some_rank_read(live_job, snapshot, error)))
        return NULL;
    if (logged_errors_are_wanted(snapshot))
        read_job_log(live_job, snapshot);
    mpi_ranks_record(snapshot, live_job->job, live_job->rank_order);
    enum collect_depth depth = collect_base_depth(options->depth);
    if (!options->only && depth != COLLECT_QUEUES && depth != COLLECT_ALL)
        read_mpi_ranks(live_job, library);
    mpi_ranks_reorder(snapshot, live_job->job, live_job->rank_order);
    exit_records_attach(snapshot, live_job->job, live_job->rank_cache);
    if (snapshot->leftovers || (!collect_is_progress_check(depth) && snapshot_first_singleton(snapshot)))
        mpi_names_read_launcher(snapshot, live_job->job);
    collect_finish(snapshot);
    return g_steal_pointer(&snapshot);
}

GHashTable *live_job_broadcast(struct live_job *live_job, enum agent_method method, GVariant *arguments)
{
    g_autoptr(GVariant) owned = g_variant_ref_sink(arguments);
    return live_job->multinode ? node_set_broadcast(live_job->multinode->node_set, method, owned) : NULL;
}

bool live_job_signal(struct live_job *live_job, int number, GError **error)
{
    if (live_job->multinode)
        return multinode_signal(live_job->multinode, number, error);
    return local_ranks_signal(live_job->job->ranks, live_job->own_rank_count, number, error);
}

char *live_job_learn(struct live_job *live_job, bool trust, GError **error)
{
    if (!live_job_find_ranks(live_job, error))
        return NULL;
    GError *failure = NULL;
    char *path = live_job->multinode
                     ? multinode_learn(live_job->multinode, trust, &failure)
                     : local_ranks_learn(live_job->job->ranks, live_job->rank_cache, trust, &failure);
    if (failure)
        g_propagate_error(error, failure);
    else if (!path)
        g_set_error(error, MPIWHY_ERROR, ERROR_FAILED,
                    "no rank of job %s has loaded MPI yet; try again later", job_name(live_job->job));
    return path;
}

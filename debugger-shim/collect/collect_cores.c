/* Reads a job's core files into a snapshot. */
#include "collect/collect.h"

#include "collect/core_proctable.h"
#include "collect/mpi_rank.h"
#include "collect/read_rank.h"
#include "common/error.h"
#include "target/core.h"

/* A core's rank number comes from its environment, which may have been inherited from another job. */
static bool is_of_other_job(const struct rank *rank, const GArray *worlds)
{
    struct mpi_rank own = mpi_rank_of(&rank->queues, 0);
    return own.size > 0 && own.rank != rank->id.world_rank &&
           own.size < g_array_index(worlds, struct world_span, rank->id.world).size;
}

static void read_core(GArray *readings, struct rank *rank, struct process *process,
                      const char *mixed_runs_reason, const struct collect_options *options)
{
    SCOPED(queue_reader) *reader = NULL;
    struct rank_reading *reading = read_rank_begin(readings, rank, process, NULL, &reader, options);
    reading->sample = process_sample_of_core(process);
    reading->python = python_sample_new(process);
    python_sample_copy(reading->python, false);
    python_sample_check(reading->python, &reading->sample, NULL);
    if (reading->reader)
        read_rank_copy_queues(reading);
    read_rank_parse_queues(reading);
    reading->reader = NULL;
    reading->sample.unread_reason = reading->sample.unread_reason ?: mixed_runs_reason;
}

static int64_t date_of_latest_core(const struct core_proctable *proctable)
{
    int64_t latest = 0;
    for (guint i = 0; i < proctable->processes->len; i++)
        if (proctable->processes->pdata[i])
            latest = MAX(latest, process_core(proctable->processes->pdata[i])->written.tv_sec);
    return latest;
}

struct snapshot *collect_cores(char *const *paths, const struct collect_options *options, GError **error)
{
    SCOPED(binary_cache) *cache = binary_cache_new();
    SCOPED(core_proctable) *proctable = core_proctable_new(paths, cache, error);
    if (!proctable)
        return NULL;
    SCOPED(snapshot) *snapshot = collect_proctable(proctable->job);
    snapshot->date = date_of_latest_core(proctable);
    g_autoptr(GArray) readings = rank_readings_new(), worlds = world_spans_of(snapshot);
    /* Without the recorder, only the library's communicators give a core's MPI rank. */
    struct collect_options with_queues = *options;
    with_queues.depth = options->depth == COLLECT_STACKS ? COLLECT_QUEUES : options->depth;
    for (int i = 0; i < snapshot_size(snapshot); i++) {
        struct rank *rank = snapshot_rank(snapshot, i);
        if (proctable->processes->pdata[i])
            read_core(readings, rank, proctable->processes->pdata[i], proctable->mixed_runs_reason,
                      &with_queues);
        else
            rank_mark_unread(rank, RANK_UNREAD, proctable->missing_reason);
        if (is_of_other_job(rank, worlds)) {
            g_set_error(
                error, MPIWHY_ERROR, ERROR_FAILED,
                "process %d was started as rank %d, but its MPI is of a smaller job; leave its core out",
                rank->id.pid, rank->id.world_rank);
            return NULL;
        }
    }
    read_ranks_finish(readings, worlds, snapshot);
    SCOPED(rank_order) *rank_order = rank_order_new();
    mpi_ranks_record(snapshot, proctable->job, rank_order);
    mpi_ranks_reorder(snapshot, proctable->job, rank_order);
    collect_finish(snapshot);
    return g_steal_pointer(&snapshot);
}

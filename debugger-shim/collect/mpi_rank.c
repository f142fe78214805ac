#include "collect/mpi_rank.h"

#include "collect/read_rank.h"

/* A running rank may be caught in the middle of an update. */
enum { RECORD_READ_TRIES = 8 };

static const struct mpi_rank unknown = { -1, 0 };

/* A process that uses sessions has no MPI_COMM_WORLD, but each of its groups lists it as a member. */
static struct mpi_rank rank_from_record(struct recorder_table *const *record, int first)
{
    FOR_EACH (const struct record_context, context, record[RECORD_CONTEXTS]) {
        if ((uint64_t)context->first_run + context->run_count > record[RECORD_RUNS]->len ||
            context->local_rank < 0 || context->local_rank >= context->size)
            continue;
        if (!context->call && context->kind == CONTEXT_COMMUNICATOR && !(context->flags & CONTEXT_FOREIGN) &&
            (const char *)context == record[RECORD_CONTEXTS]->data)
            return (struct mpi_rank){ context->local_rank, context->size };
        int rank = record_runs_at(&g_array_index(record[RECORD_RUNS], struct record_run, context->first_run),
                                  context->run_count, context->local_rank);
        if (rank >= first)
            return (struct mpi_rank){ rank - first, 0 };
    }
    return unknown;
}

/* If the program has renamed MPI_COMM_WORLD, the members of another communicator give the rank. */
static struct mpi_rank rank_from_library(const GArray *comms, int first)
{
    struct mpi_rank found = unknown;
    FOR_EACH (const struct queue_comm, comm, comms) {
        if (comm->local_rank < 0 || comm->local_rank >= comm->size)
            continue;
        if (g_str_equal(comm->name, "MPI_COMM_WORLD"))
            return (struct mpi_rank){ comm->local_rank, comm->size };
        if (found.rank < 0 && comm->members && comm->size > 1)
            found.rank =
                record_runs_at((void *)comm->members->data, comm->members->len, comm->local_rank) - first;
    }
    return found.rank < 0 ? unknown : found;
}

struct mpi_rank mpi_rank_of(const struct rank_queues *queues, int first)
{
    struct mpi_rank recorded = rank_from_record(queues->record, first);
    return recorded.rank >= 0 ? recorded : rank_from_library(queues->comms, first);
}

/* Returns true if the record gives the rank, or shows that MPI has not started. */
static bool read_record(struct queue_reader *reader, struct mpi_rank *ret)
{
    struct rank rank = { 0 };
    bool is_consistent = false;
    for (int try = 0; try < RECORD_READ_TRIES && !is_consistent; try++) {
        queue_reader_read_record(reader, true, &rank.queues);
        is_consistent = rank_process_record(&rank) && !rank_has_flag(&rank, PROCESS_TORN);
    }
    *ret = mpi_rank_of(&rank.queues, 0);
    bool is_conclusive = ret->rank >= 0 || rank_is_recorded(&rank);
    rank_queues_clear(&rank.queues);
    return is_conclusive;
}

struct mpi_rank mpi_rank_read(const struct job_rank *listed, struct rank_cache *rank_cache,
                              const struct reader_options *library)
{
    struct cached_rank *cached = listed->presence == RANK_PRESENT && listed->id.has_mpi
                                     ? rank_cache_open(rank_cache, listed, NULL)
                                     : NULL;
    bool has_recorder = cached && process_has_recorder(cached->process);
    if (!cached || !(has_recorder || library))
        return unknown;
    cached->reader = cached->reader ?: queue_reader_new(cached->process, listed->id.world_rank);
    struct mpi_rank found = unknown;
    if ((has_recorder && read_record(cached->reader, &found)) || !library)
        return found;
    struct rank_queues queues = { 0 };
    queue_reader_prepare(cached->reader, library, !has_recorder);
    queue_reader_copy(cached->reader, &queues);
    queue_reader_finish(cached->reader, &queues);
    found = mpi_rank_of(&queues, 0);
    rank_queues_clear(&queues);
    return found;
}

void mpi_ranks_record(const struct snapshot *snapshot, const struct job *job, struct rank_order *rank_order)
{
    for (int task = 0; task < snapshot_size(snapshot); task++) {
        const struct rank *rank = snapshot_rank(snapshot, task);
        if (rank->presence == RANK_PRESENT)
            rank_order_set(rank_order, job, task, mpi_rank_of(&rank->queues, task - rank->id.world_rank));
    }
}

/* The peers in a rank's queues are already MPI ranks, so only the ranks themselves move. */
void mpi_ranks_reorder(struct snapshot *snapshot, const struct job *job, const struct rank_order *rank_order)
{
    g_autoptr(GArray) order = rank_order_tasks(rank_order, job);
    int same = 0;
    while (same < snapshot_size(snapshot) && g_array_index(order, int, same) == same)
        same++;
    if (same == snapshot_size(snapshot))
        return;
    g_autoptr(GArray) tasks = snapshot->ranks;
    snapshot->ranks = g_array_set_size(ranks_new(), tasks->len);
    for (int i = 0; i < snapshot_size(snapshot); i++) {
        const struct job_rank *listed = &g_array_index(job->ranks, struct job_rank, i);
        struct rank *rank = snapshot_rank(snapshot, i);
        int task = g_array_index(order, int, i);
        if (task >= 0) {
            *rank = g_array_index(tasks, struct rank, task);
            g_array_index(tasks, struct rank, task) = (struct rank){ 0 };
        } else {
            rank_mark_unread(rank, RANK_UNREAD,
                             "the launcher numbers this job's processes differently from MPI, and none that "
                             "could be read is this rank");
        }
        rank_id_set_position(&rank->id, &listed->id);
    }
}

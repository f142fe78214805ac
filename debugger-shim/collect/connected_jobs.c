#include "collect/connected_jobs.h"

#include "collect/read_rank.h"
#include "snapshot/intercomm_pairing.h"

/* A running rank may be caught in the middle of an update. */
enum { TRIES = 20 };

static void add_ends_of_rank(const struct job_rank *rank, struct rank_cache *rank_cache, GArray *ends)
{
    struct cached_rank *cached =
        rank->presence == RANK_PRESENT ? rank_cache_open(rank_cache, rank, NULL) : NULL;
    struct process *process = cached && rank->id.has_mpi ? cached->process : NULL;
    uint64_t address;
    bool used_port = false;
    if (!process || !process_find_symbol(process, "mpiwhy_used_port", &address) ||
        !process_read(process, address, &used_port, 1) || !used_port)
        return;
    SCOPED(queue_reader) *reader = queue_reader_new(process, rank->id.world_rank);
    struct rank progress = { 0 };
    read_rank_progress(&progress, reader, true, TRIES);
    FOR_EACH (const struct record_context, row, progress.queues.record[RECORD_CONTEXTS])
        if (context_spans_worlds(row) && row->opened && row->port)
            g_array_append_vals(ends, row, 1);
    rank_queues_clear(&progress.queues);
}

static GArray *ends_of(const struct job *job, struct rank_cache *rank_cache)
{
    GArray *ends = record_table_new(RECORD_CONTEXTS);
    if (!job->starter_pid)
        return ends;
    SCOPED(read_ahead) *ahead = read_ahead_new(rank_cache, job, NULL);
    FOR_EACH (const struct job_rank, rank, job->ranks)
        add_ends_of_rank(rank, rank_cache, ends);
    return ends;
}

static bool are_connected(GArray *ours, GArray *theirs)
{
    FOR_EACH (const struct record_context, a, ours)
        FOR_EACH (const struct record_context, b, theirs)
            if (intercomm_ends_match(a, b))
                return true;
    return false;
}

static void append_job(struct job *job, const struct job *other)
{
    int first = (int)job->ranks->len,
        first_world = g_array_index(job->ranks, struct job_rank, first - 1).id.world + 1;
    FOR_EACH (const struct job_rank, listed, other->ranks) {
        struct job_rank rank = *listed;
        rank.id.world += first_world;
        rank.id.parent += rank.id.parent >= 0 ? first : 0;
        g_array_append_val(job->ranks, rank);
    }
}

void connected_jobs_append(struct job *job, struct rank_cache *rank_cache)
{
    rank_cache_refresh(rank_cache);
    g_autoptr(GArray) ends = ends_of(job, rank_cache);
    g_autoptr(GPtrArray) others = ends->len > 0 ? job_list() : g_ptr_array_new();
    /* A job that was just added may be connected to one that was skipped, so the search then restarts. */
    for (guint i = 0; i < others->len;) {
        const struct job *other = others->pdata[i];
        g_autoptr(GArray) theirs = other->pid != job->pid ? ends_of(other, rank_cache) : NULL;
        if (!theirs || !are_connected(ends, theirs)) {
            i++;
            continue;
        }
        append_job(job, other);
        g_array_append_vals(ends, theirs->data, theirs->len);
        g_ptr_array_remove_index(others, i);
        i = 0;
    }
}

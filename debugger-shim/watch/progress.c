#include "watch/progress.h"

enum { LEFT_MPI_WAIT_ID = 1 };

static bool has_counter(const struct rank *rank)
{
    const struct record_process *process = rank->presence == RANK_PRESENT ? rank_process_record(rank) : NULL;
    return process && process->main_thread != 0 && !(process->flags & PROCESS_UNKNOWN_ABI);
}

static bool has_left_mpi(const struct rank *rank)
{
    return rank_lacks_process(rank) ||
           (has_counter(rank) && rank_process_record(rank)->phase == PHASE_FINALIZED);
}

/* The wait began within the last `elapsed_ns`, unless the previous update has seen it already. */
static struct tracked_wait read_wait(const struct rank *rank, uint64_t now, uint64_t elapsed_ns)
{
    if (has_left_mpi(rank) || !has_counter(rank))
        return (struct tracked_wait){ .id = has_left_mpi(rank) ? LEFT_MPI_WAIT_ID : 0, .since = now };
    const struct record_process *process = rank_process_record(rank);
    bool is_threaded = process->thread_level == THREADS_MULTIPLE, is_call = false;
    /* MPI_Finalize counts as a new wait once the program's callbacks have run. */
    uint64_t id = 2 * process->progress + !!(process->flags & PROCESS_CALLBACKS_PENDING);
    uint64_t began = process->progress_time;
    FOR_EACH (const struct record_thread, thread, rank->queues.record[RECORD_THREADS]) {
        if (thread->call && thread->wait != WAIT_POLL) {
            id = record_hash(record_hash(id + thread->tid) + thread->serial);
            began = MAX(began, thread->entry_time);
            is_call = true;
        } else if (is_threaded) {
            /* This thread can still call MPI, while the blocked one may only be listening for messages. */
            return (struct tracked_wait){ .since = now };
        }
    }
    return (struct tracked_wait){ .id = is_call ? id : 0,
                                  .is_call = is_call,
                                  .since = now - MIN(elapsed_ns, minus_or_zero(rank->time, began)),
                                  .threads = is_threaded && rank->threads ? rank->threads->len : 0 };
}

static void update_wait(struct tracked_wait *known, struct tracked_wait seen)
{
    if (seen.id != known->id) {
        *known = seen;
    } else if (seen.threads < known->threads) {
        /* The thread that has ended may have been the only one that could still end the wait. */
        known->threads = seen.threads;
        known->is_checked = false;
    }
}

/* Returns whether the rank has made progress. */
static bool update_counter(struct job_progress *job, struct rank_progress *known, const struct rank *rank)
{
    if (rank->presence == RANK_GONE) {
        /* The rank may have made progress between our last reading and its exit. */
        if (known->pid)
            job->unchanged_since = job->now;
        known->pid = 0;
        return false;
    }
    if (!has_counter(rank)) {
        job->all_have_counters = false;
        job->needs_samples |= rank->presence == RANK_PRESENT && rank->id.has_mpi && !known->has_counter;
        job->has_seen_progress |= rank->progressed;
        return rank->progressed;
    }
    const struct record_process *process = rank_process_record(rank);
    bool is_new = !known->has_counter || known->pid != rank->id.pid;
    bool has_progressed = is_new || process->progress != known->counter;
    job->has_seen_progress |= has_progressed && !is_new;
    *known = (struct rank_progress){ rank->id.pid, true, process->progress,
                                     .progressed_at = known->progressed_at, .wait = known->wait };
    job->all_have_counters &= !(process->flags & PROCESS_LOST_TRACK);
    return has_progressed;
}

bool progress_update(struct job_progress *job, const struct snapshot *snapshot, uint64_t elapsed_ns,
                     bool is_paused)
{
    if (is_paused || job->is_paused || job->ranks->len == 0)
        elapsed_ns = 0;
    job->now += elapsed_ns;
    job->is_paused = is_paused;
    g_array_set_size(job->ranks, snapshot_size(snapshot));
    job->all_have_counters = snapshot->size_known;
    job->has_left_mpi = true;
    job->needs_samples = job->uses_mpi = false;
    bool has_progressed = false;
    for (int i = 0; i < snapshot_size(snapshot); i++) {
        const struct rank *rank = snapshot_rank(snapshot, i);
        struct rank_progress *known = &g_array_index(job->ranks, struct rank_progress, i);
        known->has_progressed = update_counter(job, known, rank);
        has_progressed |= known->has_progressed;
        if (known->has_progressed)
            known->progressed_at = job->now;
        update_wait(&known->wait, read_wait(rank, job->now, elapsed_ns));
        job->has_left_mpi &= has_left_mpi(rank);
        job->uses_mpi |= rank->id.has_mpi || known->has_counter || snapshot->leftovers;
    }
    if (has_progressed)
        job->longest_idle_ns = MAX(job->longest_idle_ns, progress_idle_ns(job));
    if (has_progressed || !job->uses_mpi)
        job->progressed_at = job->unchanged_since = job->now;
    return has_progressed;
}

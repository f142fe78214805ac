#include "collect/collect.h"

#include "collect/errors/logged.h"
#include "collect/read_connections.h"
#include "collect/resources/read_resources.h"
#include "collect/stop_choice.h"
#include "common/error.h"
#include "snapshot/intercomm_records.h"
#include "target/stop_threads.h"

enum { TORN_RANK_TRIES = 8, RETRY_PAUSE_US = 500, TORN_PROGRESS_TRIES = 3 };
enum { INSPECTION_LOCK_TIMEOUT_US = 1000000 };

/* How long to wait for a running thread to get a CPU and be sampled. The second applies when it may not be
 * stopped instead. */
enum { SAMPLE_TIMEOUT_US = 100000, UNSTOPPABLE_SAMPLE_TIMEOUT_US = 500000 };

static void open_rank(struct rank *rank, const struct job_rank *listed, struct rank_cache *rank_cache,
                      const struct collect_options *options, GArray *readings)
{
    g_autoptr(GError) error = NULL;
    struct cached_rank *cached = rank_cache_open(rank_cache, listed, &error);
    if (cached) {
        rank->traced = cached->status.tracer != 0;
        read_rank_begin(readings, rank, cached->process, cached, &cached->reader, options);
    } else if (error->code == ERROR_GONE) {
        rank_mark_gone(rank);
    } else {
        rank_mark_unread(rank, RANK_UNREAD, error->message);
    }
}

/* A stop by another mpiwhy must not be taken for a debugger's, for which the watcher would pause its clock.
 * So a rank that seems traced is read again under the inspection lock. */
static void read_thread_states(struct rank_reading *reading, int64_t deadline)
{
    struct rank *rank = reading->rank;
    reading->sample = process_sample_states_only(rank->id.pid, &reading->cached->status);
    FOR_EACH (const struct thread_sample, thread, reading->sample.threads)
        rank->traced |= thread->state == 't';
    if (!rank->traced)
        return;
    inspection_lock(reading->process, deadline);
    struct process_status status = procfs_status(rank->id.pid);
    rank->traced = status.tracer != 0;
    process_sample_clear(&reading->sample);
    reading->sample = process_sample_states_only(rank->id.pid, &status);
    inspection_unlock(reading->process);
}

static void check_progress(GArray *readings, bool full_record)
{
    int64_t deadline = g_get_monotonic_time() + INSPECTION_LOCK_TIMEOUT_US;
    FOR_EACH (struct rank_reading, reading, readings) {
        struct rank *rank = reading->rank;
        rank_queues_set_unknown(&rank->queues, "a progress check reads no queues");
        rank->time = g_get_monotonic_time() * 1000;
        if (reading->reader)
            read_rank_progress(rank, reading->reader, full_record, TORN_PROGRESS_TRIES);
        read_thread_states(reading, deadline);
    }
}

static bool has_running_thread(const struct process_sample *sample)
{
    FOR_EACH (const struct thread_sample, thread, sample->threads)
        if (!thread->is_stopped && !thread->is_asleep)
            return true;
    return false;
}

/* A checked copy reads everything twice, so it is skipped if no thread ran during the first copy. Returns
 * whether none has run. */
static bool copy_queues(struct rank_reading *reading, struct thread_stop *stop)
{
    reading->has_copy = reading->was_changing = false;
    bool may_read = reading->reader && !reading->sample.unread_reason;
    if (may_read && !has_running_thread(&reading->sample)) {
        read_rank_copy_queues(reading);
        if (thread_stop_none_has_run(stop, &reading->sample))
            return true;
    }
    if (may_read) {
        read_rank_copy_queues_checked(reading);
    } else if (reading->reader) {
        rank_queues_clear(&reading->rank->queues);
        rank_queues_set_unknown(&reading->rank->queues, reading->sample.unread_reason);
    }
    return thread_stop_none_has_run(stop, &reading->sample);
}

static void copy_state_of(const GPtrArray *readings, struct thread_stop *stop, bool stopped)
{
    uint64_t now = g_get_monotonic_time() * 1000;
    FOR_EACH_PTR (struct rank_reading, reading, readings) {
        if (reading->is_brief || process_sample_has_stopped_thread(&reading->sample) != stopped)
            continue;
        reading->rank->time = now;
        python_sample_copy(reading->python, stopped);
        bool none_has_run = copy_queues(reading, stop);
        python_sample_check(reading->python, &reading->sample, none_has_run ? NULL : stop);
    }
}

static void stop_and_copy(const GPtrArray *readings, enum stop_policy policy)
{
    g_autofree struct process_sample **samples = g_new(struct process_sample *, readings->len);
    int64_t timeout_us = SAMPLE_TIMEOUT_US;
    for (guint i = 0; i < readings->len; i++) {
        struct rank_reading *reading = readings->pdata[i];
        process_sample_clear(&reading->sample);
        reading->sample = process_sample_new(reading->process);
        samples[i] = &reading->sample;
        python_sample_free(reading->python);
        reading->python = reading->is_brief ? NULL : python_sample_new(reading->process);
        if (policy == STOP_WAITERS && !process_has_recorder(reading->process))
            timeout_us = UNSTOPPABLE_SAMPLE_TIMEOUT_US;
    }
    procfs_keep_files_open(true);
    struct thread_stop *stop = thread_stop_new(samples, readings->len, timeout_us);
    FOR_EACH_PTR (struct rank_reading, reading, readings)
        stop_choice_mark_threads(reading, policy);
    thread_stop_interrupt(stop);
    copy_state_of(readings, stop, true);
    thread_stop_resume(stop);
    copy_state_of(readings, stop, false);
    thread_stop_free(stop);
    FOR_EACH_PTR (struct rank_reading, reading, readings) {
        reading->rank->stopped_ns += reading->sample.stopped_ns;
        python_sample_copy_late(reading->python, &reading->sample);
    }
    procfs_keep_files_open(false);
}

static void read_pending(GPtrArray *pending, enum stop_policy policy)
{
    if (pending->len > 0)
        stop_and_copy(pending, policy);
    FOR_EACH_PTR (struct rank_reading, reading, pending)
        read_rank_parse_queues(reading);
    g_ptr_array_set_size(pending, 0);
}

/* A rank that is caught in the middle of a recorder update is running, and will soon have finished it. */
static void read_until_consistent(GArray *readings, const struct collect_options *options)
{
    bool is_unattended = options->depth & COLLECT_UNATTENDED;
    g_autoptr(GPtrArray) pending = g_ptr_array_new();
    FOR_EACH (struct rank_reading, reading, readings)
        g_ptr_array_add(pending, reading);
    read_pending(pending, is_unattended ? STOP_WAITERS : STOP_FOR_STACKS);
    FOR_EACH (struct rank_reading, reading, readings)
        if (read_rank_drop_if_too_brief(reading, options))
            g_ptr_array_add(pending, reading);
    read_pending(pending, is_unattended ? STOP_WAITERS : STOP_FOR_STACKS);
    for (int try = 1; try < TORN_RANK_TRIES; try++) {
        FOR_EACH (struct rank_reading, reading, readings)
            if (rank_has_flag(reading->rank, PROCESS_TORN) || reading->was_changing ||
                reading->sample.has_missed_thread)
                g_ptr_array_add(pending, reading);
        if (pending->len == 0)
            return;
        g_usleep(RETRY_PAUSE_US << try);
        read_pending(pending, is_unattended ? STOP_WAITERS : STOP_FOR_QUEUES);
    }
}

static bool is_past_init(const struct rank *rank)
{
    FOR_EACH (const struct record_context, context, rank->queues.record[RECORD_CONTEXTS])
        if (context->size > 1)
            return true;
    return !rank_is_recorded(rank) && rank->queues.comms && rank->queues.comms->len > 0;
}

/* A rank without a process has exited, and is not late, if another rank is past MPI_Init, which waits for
 * all. The same holds if a later rank runs on its node, because launchers start a node's ranks in order. */
static void mark_exited_ranks(struct snapshot *snapshot, struct world_span world)
{
    bool started = false;
    for (int i = world.first; !started && i < world.first + world.size; i++)
        started = is_past_init(snapshot_rank(snapshot, i));
    const struct rank *later = NULL;
    for (int i = world.first + world.size - 1; i >= world.first; i--) {
        struct rank *rank = snapshot_rank(snapshot, i);
        later = rank->presence == RANK_PRESENT ? rank : later;
        if (rank->presence == RANK_GONE_OR_LATE && (started || (later && later->id.host == rank->id.host)))
            rank_mark_gone(rank);
    }
}

void collect_finish(struct snapshot *snapshot)
{
    intercomm_records_join(snapshot);
    resources_link_holders(snapshot);
    g_autoptr(GArray) worlds = world_spans_of(snapshot);
    FOR_EACH (const struct world_span, world, worlds)
        mark_exited_ranks(snapshot, *world);
}

struct snapshot *collect_proctable(const struct job *job)
{
    struct snapshot *snapshot = snapshot_new(job->ranks->len);
    snapshot->size_known = job->size_known;
    snapshot->date = g_get_real_time() / G_USEC_PER_SEC;
    for (int i = 0; i < snapshot_size(snapshot); i++) {
        const struct job_rank *listed = &g_array_index(job->ranks, struct job_rank, i);
        struct rank *rank = snapshot_rank(snapshot, i);
        *rank = (struct rank){ .id = listed->id };
        if (listed->presence == RANK_GONE_OR_LATE)
            rank_mark_unread(rank, RANK_GONE_OR_LATE, "the rank has exited, or has not started yet");
        else if (listed->presence == RANK_UNREAD)
            rank_mark_unread(rank, RANK_UNREAD, "the rank is on another machine, or belongs to another user");
        else
            rank_mark_unread(rank, RANK_UNREAD, "the rank was left out");
    }
    return snapshot;
}

struct snapshot *collect(const struct job *job, const GArray *worlds, struct rank_cache *rank_cache,
                         const struct collect_options *options)
{
    struct snapshot *snapshot = collect_proctable(job);
    g_autoptr(GArray) own_worlds = worlds ? NULL : world_spans_of(snapshot);
    g_autoptr(GArray) readings = rank_readings_new();
    rank_cache_refresh(rank_cache);
    struct read_ahead *ahead = read_ahead_new(rank_cache, job, options->only);
    for (int i = 0; i < snapshot_size(snapshot); i++) {
        const struct job_rank *listed = &g_array_index(job->ranks, struct job_rank, i);
        if (listed->presence == RANK_PRESENT && (!options->only || rankset_has(options->only, i)))
            open_rank(snapshot_rank(snapshot, i), listed, rank_cache, options, readings);
    }
    read_ahead_free(ahead);
    if (collect_is_progress_check(options->depth))
        check_progress(readings, collect_base_depth(options->depth) == COLLECT_RECORD);
    else
        read_until_consistent(readings, options);
    snapshot->time = g_get_monotonic_time() * 1000;
    read_ranks_finish(readings, worlds ?: own_worlds, snapshot);
    if (options->depth & COLLECT_CONNECTIONS)
        read_connections(readings);
    logged_errors_read_own(snapshot, job);
    rank_cache_close_unused(rank_cache);
    return snapshot;
}

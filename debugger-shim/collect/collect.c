#include "collect/collect.h"

#include "collect/stop_choice.h"
#include "common/error.h"
#include "snapshot/intercomm_join.h"
#include "target/stop_threads.h"

#include <time.h>

enum { TRIES_AT_A_TORN_RANK = 8, RETRY_PAUSE_US = 500, TRIES_AT_A_TORN_PULSE = 3 };
enum { OTHER_LOOKS_PATIENCE_US = 1000000 };

/* How long a running thread may take to get a CPU and be sampled; longer if it cannot be stopped instead. */
enum { SAMPLE_PATIENCE_US = 100000, ONLY_SAMPLE_PATIENCE_US = 500000 };

static uint64_t monotonic_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * SECONDS + now.tv_nsec;
}

static void open_rank(struct rank *rank, const struct job_rank *listed, struct collector *collector,
                      const struct collect_options *options, GArray *visits)
{
    g_autoptr(GError) error = NULL;
    struct open_rank *open = collector_open(collector, listed, &error);
    if (open) {
        rank->traced = open->status.traced;
        visits_add(visits, rank, open->process, &open->reader, options)->open = open;
    } else if (error->code == ERROR_GONE) {
        rank_mark_gone(rank);
    } else {
        rank_mark_unread(rank, RANK_UNREAD, error->message);
    }
}

/* Another look's hold must not pass for a debugger's, for which the watchdog would stop its clock. */
static void sample_unheld(struct visit *visit, int64_t deadline)
{
    struct rank *rank = visit->rank;
    visit->sample = process_sample_states_only(rank->id.pid, &visit->open->status);
    FOR_EACH (const struct thread_sample, thread, visit->sample.threads)
        rank->traced |= thread->state == 't';
    if (!rank->traced)
        return;
    inspection_lock(visit->process, deadline);
    struct process_status status = procfs_process_status(rank->id.pid);
    rank->traced = status.traced;
    process_sample_clear(&visit->sample);
    visit->sample = process_sample_states_only(rank->id.pid, &status);
    inspection_unlock(visit->process);
}

static void take_pulses(GArray *visits, bool whole)
{
    int64_t deadline = g_get_monotonic_time() + OTHER_LOOKS_PATIENCE_US;
    FOR_EACH (struct visit, visit, visits) {
        struct rank *rank = visit->rank;
        rank_queues_set_unknown(&rank->queues, "a pulse reads no queues");
        rank->time = monotonic_now();
        if (visit->reader)
            rank_read_pulse(rank, visit->reader, whole, TRIES_AT_A_TORN_PULSE);
        sample_unheld(visit, deadline);
    }
}

static bool any_runs(const struct process_sample *sample)
{
    FOR_EACH (const struct thread_sample, thread, sample->threads)
        if (!thread->is_stopped && !thread->is_asleep)
            return true;
    return false;
}

/* Checking costs a second reading, so it is left out when all threads turn out to have kept still. */
static void copy_queues(struct visit *visit, struct thread_stop *hold)
{
    visit->has_copy = visit->was_changing = false;
    bool may_read = visit->reader && !visit->sample.gap;
    if (may_read && !any_runs(&visit->sample)) {
        visit_copy_queues(visit);
        if (thread_stop_none_has_run(hold, &visit->sample))
            return;
    }
    if (may_read) {
        visit_copy_queues_checked(visit);
    } else if (visit->reader) {
        rank_queues_clear(&visit->rank->queues);
        rank_queues_set_unknown(&visit->rank->queues, visit->sample.gap);
    }
    thread_stop_none_has_run(hold, &visit->sample);
}

static void copy_queues_of(const GPtrArray *visits, struct thread_stop *hold, bool stopped)
{
    uint64_t now = monotonic_now();
    for (guint i = 0; i < visits->len; i++) {
        struct visit *visit = visits->pdata[i];
        if (process_sample_has_stopped_thread(&visit->sample) != stopped)
            continue;
        visit->rank->time = now;
        copy_queues(visit, hold);
    }
}

static void hold_and_copy(const GPtrArray *visits, enum stop_licence licence)
{
    g_autofree struct process_sample **samples = g_new(struct process_sample *, visits->len);
    int64_t patience_us = SAMPLE_PATIENCE_US;
    for (guint i = 0; i < visits->len; i++) {
        struct visit *visit = visits->pdata[i];
        process_sample_clear(&visit->sample);
        visit->sample = process_sample_new(visit->process);
        samples[i] = &visit->sample;
        if (licence == STOP_WAITERS && !process_has_recorder(visit->process))
            patience_us = ONLY_SAMPLE_PATIENCE_US;
    }
    struct thread_stop *hold = thread_stop_new(samples, visits->len, patience_us);
    for (guint i = 0; i < visits->len; i++)
        stop_choice_make(visits->pdata[i], licence);
    thread_stop_interrupt(hold);
    copy_queues_of(visits, hold, true);
    thread_stop_resume(hold);
    copy_queues_of(visits, hold, false);
    thread_stop_free(hold);
    for (guint i = 0; i < visits->len; i++)
        ((struct visit *)visits->pdata[i])->rank->stopped_ns += samples[i]->held_ns;
}

/* A rank that is caught inside the recorder is running, and soon out of it. */
static void read_until_whole(GArray *visits, bool unasked)
{
    g_autoptr(GPtrArray) pending = g_ptr_array_new();
    for (int try = 0; try < TRIES_AT_A_TORN_RANK; try++) {
        g_ptr_array_set_size(pending, 0);
        FOR_EACH (struct visit, visit, visits)
            if (try == 0 || rank_is_torn(visit->rank) || visit->was_changing ||
                visit->sample.has_missed_thread)
                g_ptr_array_add(pending, visit);
        if (pending->len == 0)
            return;
        if (try > 0)
            g_usleep(RETRY_PAUSE_US << try);
        hold_and_copy(pending, unasked ? STOP_WAITERS : try == 0 ? STOP_FOR_STACKS : STOP_FOR_QUEUES);
        for (guint i = 0; i < pending->len; i++)
            visit_list_queues(pending->pdata[i]);
    }
}

static bool is_past_init(const struct rank *rank)
{
    FOR_EACH (const struct record_context, context, rank->queues.record[RECORD_CONTEXTS])
        if (context->size > 1)
            return true;
    return !rank_is_recorded(rank) && rank->queues.comms && rank->queues.comms->len > 0;
}

/* A launcher starts the ranks of one machine in order, and MPI_Init waits for all of them. */
static void decide_who_exited(struct snapshot *snapshot, struct world_span world)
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

void collect_conclude(struct snapshot *snapshot)
{
    intercomm_join(snapshot);
    g_autoptr(GArray) worlds = world_spans_of(snapshot);
    FOR_EACH (const struct world_span, world, worlds)
        decide_who_exited(snapshot, *world);
}

struct snapshot *collect_table(const struct job *job)
{
    struct snapshot *snapshot = snapshot_new(job->ranks->len);
    snapshot->size_known = job->size_known;
    for (int i = 0; i < snapshot_size(snapshot); i++) {
        const struct job_rank *listed = &g_array_index(job->ranks, struct job_rank, i);
        struct rank *rank = snapshot_rank(snapshot, i);
        *rank = (struct rank){ .id = listed->id };
        if (listed->presence == RANK_ABSENT)
            rank_mark_unread(rank, RANK_GONE_OR_LATE, "the rank has exited, or has not started yet");
        else if (listed->presence == RANK_UNSEEN)
            rank_mark_unread(rank, RANK_UNREAD, "the rank is on another machine, or belongs to another user");
        else
            rank_mark_unread(rank, RANK_UNREAD, "the rank was left out");
    }
    return snapshot;
}

static void read_ranks(struct snapshot *snapshot, const struct job *job, const GArray *worlds,
                       struct collector *collector, const struct collect_options *options)
{
    g_autoptr(GArray) visits = visits_new();
    collector_refresh(collector);
    for (int i = 0; i < snapshot_size(snapshot); i++) {
        const struct job_rank *listed = &g_array_index(job->ranks, struct job_rank, i);
        if (listed->presence == RANK_HERE && (!options->only || rankset_has(options->only, i)))
            open_rank(snapshot_rank(snapshot, i), listed, collector, options, visits);
    }
    if (collect_is_pulse(options->depth))
        take_pulses(visits, collect_plain_depth(options->depth) == COLLECT_RECORD);
    else
        read_until_whole(visits, options->depth & COLLECT_UNASKED);
    snapshot->time = monotonic_now();
    visits_finish(visits, worlds, snapshot);
    collector_sweep(collector);
}

struct snapshot *collect(const struct job *job, struct collector *collector,
                         const struct collect_options *options)
{
    struct snapshot *snapshot = collect_table(job);
    g_autoptr(GArray) worlds = world_spans_of(snapshot);
    read_ranks(snapshot, job, worlds, collector, options);
    return snapshot;
}

struct snapshot *collect_share(const struct job *share, const GArray *worlds, struct collector *collector,
                               const struct collect_options *options)
{
    struct snapshot *snapshot = collect_table(share);
    read_ranks(snapshot, share, worlds, collector, options);
    return snapshot;
}

#include "anomaly/long_intervals.h"

/* A rank is read a moment after its `time` was taken. An interval that ends later than this is invalid. */
#define MAX_READ_DELAY_NS (60 * SECONDS)

enum { RUNNING_SHARE = 10 }; /* a thread counts as running if it gets a tenth of a CPU */

struct lost_time_sample {
    uint64_t time;
    uint64_t lost_ns; /* the total so far on the run queue, or stopped by our inspections */
};

/* Times are on the rank's clock. */
struct rank_history {
    pid_t pid;
    uint64_t handled_end; /* intervals that ended by this time are not new */
    uint64_t handled_begin; /* nor are those that began by this time */
    uint64_t seen_stopped_at;
    uint64_t stopped_ns; /* by our inspections, in total */
    struct lost_time_sample last, before_open_interval;

    /* These describe the latest interval that was seen open. */
    uint64_t began;
    uint64_t seen_asleep_at;
    bool runnable;

    GArray *stack;
    uint64_t stack_time;
};

static void clear_history(void *history)
{
    g_clear_pointer(&((struct rank_history *)history)->stack, g_array_unref);
}

void interval_tracker_init(struct interval_tracker *tracker)
{
    *tracker = (struct interval_tracker){ .ranks = g_array_new(FALSE, TRUE, sizeof(struct rank_history)) };
    g_array_set_clear_func(tracker->ranks, clear_history);
}

static struct rank_history *history_of(const struct interval_tracker *tracker, int rank)
{
    return &g_array_index(tracker->ranks, struct rank_history, rank);
}

/* Clocks differ between nodes, but ages do not. */
static int64_t on_snapshot_clock(const struct snapshot *snapshot, const struct rank *rank, uint64_t time)
{
    return (int64_t)(snapshot->time - rank->time + time);
}

static const struct thread *thread_of(const struct rank *rank, pid_t tid)
{
    FOR_EACH (const struct thread, thread, rank->threads)
        if (thread->tid == tid)
            return thread;
    return NULL;
}

static bool is_valid(const struct rank *rank, const struct record_span *row)
{
    return row->began <= (row->ended ?: rank->time) && row->ended <= rank->time + MAX_READ_DELAY_NS;
}

static struct lost_time_sample read_main_thread(const struct rank_history *history, const struct rank *rank)
{
    const struct thread *thread = thread_of(rank, rank_process_record(rank)->main_thread);
    return (struct lost_time_sample){ rank->time, history->stopped_ns + (thread ? thread->run_delay_ns : 0) };
}

static void note_open_interval(struct rank_history *history, const struct rank *rank,
                               const struct record_span *row)
{
    const struct thread *thread = thread_of(rank, row->tid);
    if (!thread || row->began < history->began)
        return;
    if (row->began > history->began) {
        history->began = row->began;
        history->seen_asleep_at = 0;
        history->runnable = false;
    }
    history->runnable |= thread->state == 'R';
    if (thread->state == 'S' || thread->state == 'D')
        history->seen_asleep_at = rank->time;
}

static void note_stop(struct rank_history *history, const struct rank *rank)
{
    FOR_EACH (const struct thread, thread, rank->threads)
        if (thread->state == 'T' || thread->state == 't' || rank->traced)
            history->seen_stopped_at = rank->time;
}

/* Returns how long the thread was kept from running. That is measured by the progress checks before and after
 * the interval if possible, and else estimated from the thread's whole life. */
static uint64_t time_lost(const struct rank_history *history, const struct rank *rank,
                          const struct interval *interval)
{
    const struct lost_time_sample *before =
        history->last.time <= interval->row->began ? &history->last : &history->before_open_interval;
    if (before->time > 0 && before->time <= interval->row->began &&
        interval->row->tid == rank_process_record(rank)->main_thread)
        return minus_or_zero(read_main_thread(history, rank).lost_ns, before->lost_ns);
    const struct thread *thread = thread_of(rank, interval->row->tid);
    double waits_per_run =
        thread && thread->cpu_ns ? (double)thread->run_delay_ns / (double)thread->cpu_ns : 0;
    return (uint64_t)MIN((double)interval->cpu_ns * waits_per_run, (double)interval->length);
}

static struct interval measure(const struct rank_history *history, const struct snapshot *snapshot, int index,
                               const struct record_span *row)
{
    const struct rank *rank = snapshot_rank(snapshot, index);
    const struct thread *thread = thread_of(rank, row->tid);
    uint64_t end = row->ended ?: rank->time;
    uint64_t cpu_at_end = row->ended || !thread ? row->cpu_ended : thread->cpu_ns;
    struct interval interval = {
        .row = row,
        .rank = index,
        .began = on_snapshot_clock(snapshot, rank, row->began),
        .length = end - row->began,
        .cpu_ns = MIN(minus_or_zero(cpu_at_end, row->cpu_began), end - row->began),
        .is_new = row->began > history->handled_begin && (!row->ended || end > history->handled_end),
        .suspended = history->seen_stopped_at > row->began && history->seen_stopped_at <= end,
        .was_seen_open = history->began == row->began,
    };
    uint64_t seen_asleep = interval.was_seen_open ? minus_or_zero(history->seen_asleep_at, row->began) : 0;
    bool slept = row->ended ? row->flags & SPAN_SLEPT : seen_asleep > 0;
    interval.own_ns = interval.cpu_ns;
    if (slept)
        interval.own_ns = MAX(MAX(interval.cpu_ns, seen_asleep),
                              minus_or_zero(interval.length, time_lost(history, rank, &interval)));
    interval.ran = interval.cpu_ns >= interval.length / RUNNING_SHARE ||
                   (interval.was_seen_open && history->runnable) ||
                   (row->ended && !slept && !(row->flags & SPAN_POLLS));
    return interval;
}

/* Open intervals come last in a rank's table, so an ended one is measured before its history is replaced. */
static void add_intervals(struct interval_tracker *tracker, const struct snapshot *snapshot, int index,
                          GArray *intervals)
{
    struct rank_history *history = history_of(tracker, index);
    const struct rank *rank = snapshot_rank(snapshot, index);
    uint64_t latest_end = history->handled_end;
    bool was_open_at_last = false;
    FOR_EACH (const struct record_span, row, rank->queues.record[RECORD_SPANS]) {
        if (!is_valid(rank, row))
            continue;
        if (row->ended == 0 && tracker->is_on_time)
            note_open_interval(history, rank, row);
        struct interval interval = measure(history, snapshot, index, row);
        g_array_append_val(intervals, interval);
        if (!(row->flags & SPAN_POLLS))
            latest_end = MAX(latest_end, row->ended);
        was_open_at_last |= row->ended == 0 && row->began < history->last.time;
    }
    history->handled_end = latest_end;
    if (!was_open_at_last)
        history->before_open_interval = history->last;
    history->last = read_main_thread(history, rank);
}

static int by_end(const void *left, const void *right)
{
    int64_t a = interval_end(left), b = interval_end(right);
    return (a > b) - (a < b);
}

static void note_time(struct interval_tracker *tracker, uint64_t time)
{
    uint64_t period = tracker->time ? minus_or_zero(time, tracker->time) : 0;
    tracker->is_on_time = period <= MAX(SECONDS, 2 * tracker->period);
    tracker->time = time;
    tracker->period = period;
}

/* Such a call cannot be explained, since the rank that it waited for may no longer list the cause. */
static void ignore_calls_before(GArray *intervals, int64_t complete_since)
{
    FOR_EACH (struct interval, interval, intervals)
        if (!interval_is_compute(interval) && interval->began < complete_since)
            interval->is_new = false;
}

/* The recorder's list is short, and new intervals displace old ones. Returns since when none is missing. */
static int64_t list_complete_since(const struct snapshot *snapshot, const struct rank *rank)
{
    const struct record_span *oldest = NULL;
    bool has_lost_some = false;
    FOR_EACH (const struct record_span, row, rank->queues.record[RECORD_SPANS]) {
        has_lost_some |= row->flags & SPAN_DISPLACED_ONE;
        if (!(row->flags & SPAN_RARE) && is_valid(rank, row) && (!oldest || row->began < oldest->began))
            oldest = row;
    }
    return has_lost_some && oldest ? on_snapshot_clock(snapshot, rank, oldest->began) : INT64_MIN;
}

bool most_ranks_have_timing(const struct snapshot *snapshot)
{
    int unknown = 0;
    FOR_EACH (const struct rank, rank, snapshot->ranks)
        unknown += rank->presence == RANK_UNREAD ||
                   (rank_process_record(rank) && !rank_has_flag(rank, PROCESS_TIMED));
    return 2 * unknown < snapshot_size(snapshot);
}

GArray *interval_tracker_update(struct interval_tracker *tracker, const struct snapshot *snapshot)
{
    int size = snapshot_size(snapshot);
    g_array_set_size(tracker->ranks, size);
    GArray *intervals = g_array_new(FALSE, FALSE, sizeof(struct interval));
    for (int i = 0; i < size; i++)
        history_of(tracker, i)->stopped_ns += snapshot_rank(snapshot, i)->stopped_ns;
    if (!most_ranks_have_timing(snapshot))
        return intervals;
    note_time(tracker, snapshot->time);
    int64_t complete_since = INT64_MIN;
    for (int i = 0; i < size; i++) {
        const struct rank *rank = snapshot_rank(snapshot, i);
        struct rank_history *history = history_of(tracker, i);
        if (!rank_has_flag(rank, PROCESS_TIMED))
            continue;
        if (history->pid != rank->id.pid) {
            clear_history(history);
            *history = (struct rank_history){ .pid = rank->id.pid };
        }
        note_stop(history, rank);
        add_intervals(tracker, snapshot, i, intervals);
        complete_since = MAX(complete_since, list_complete_since(snapshot, rank));
    }
    ignore_calls_before(intervals, complete_since);
    g_array_sort(intervals, by_end);
    return intervals;
}

void interval_tracker_mark_handled(struct interval_tracker *tracker, const struct interval *interval)
{
    struct rank_history *history = history_of(tracker, interval->rank);
    history->handled_begin = MAX(history->handled_begin, interval->row->began);
}

void interval_tracker_store_stack(struct interval_tracker *tracker, const struct snapshot *snapshot, int rank,
                                  pid_t tid)
{
    const struct thread *thread = thread_of(snapshot_rank(snapshot, rank), tid);
    if (!thread || !thread->stack)
        return;
    struct rank_history *history = history_of(tracker, rank);
    clear_history(history);
    history->stack = g_array_new(FALSE, FALSE, sizeof(struct location));
    for (size_t i = 0; i < MIN(thread->stack->depth, MAX_ANOMALY_FRAMES); i++)
        g_array_append_vals(history->stack, thread->stack->frames[i], 1);
    history->stack_time = snapshot_rank(snapshot, rank)->time;
}

GArray *interval_tracker_find_stack(const struct interval_tracker *tracker, const struct snapshot *snapshot,
                                    int rank, int64_t began, int64_t ended)
{
    const struct rank_history *history = history_of(tracker, rank);
    int64_t time = on_snapshot_clock(snapshot, snapshot_rank(snapshot, rank), history->stack_time);
    return history->stack && time > began && time <= ended ? g_array_ref(history->stack) : NULL;
}

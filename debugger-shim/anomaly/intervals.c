#include "anomaly/intervals.h"

/* A rank is read a moment after its `time` was taken. A span that ends later than this is garbage. */
#define READING_NS (60 * SECONDS)

enum { RUNNING_SHARE = 10 }; /* a thread that has a tenth of a CPU runs */

struct reading {
    uint64_t time;
    uint64_t lost_ns; /* so far, to the run queue and to our looks */
};

/* Times are on the rank's clock. */
struct sighting {
    pid_t pid;
    uint64_t judged_until; /* the latest end of a span */
    uint64_t settled_until; /* the latest beginning */
    uint64_t stopped_time;
    uint64_t held_ns;
    struct reading last, before_open_span;

    /* The latest span that was seen open. */
    uint64_t began;
    uint64_t asleep_time;
    bool runnable;

    GArray *stack;
    uint64_t stack_time;
};

struct sightings {
    GArray *ranks; /* of struct sighting */
    uint64_t time, interval;
    bool steady;
};

static void clear_sighting(void *sighting)
{
    g_clear_pointer(&((struct sighting *)sighting)->stack, g_array_unref);
}

struct sightings *sightings_new(void)
{
    struct sightings *sightings = g_new0(struct sightings, 1);
    sightings->ranks = g_array_new(FALSE, TRUE, sizeof(struct sighting));
    g_array_set_clear_func(sightings->ranks, clear_sighting);
    return sightings;
}

void sightings_free(struct sightings *sightings)
{
    g_array_unref(sightings->ranks);
    g_free(sightings);
}

static struct sighting *sighting_of(const struct sightings *sightings, int rank)
{
    return &g_array_index(sightings->ranks, struct sighting, rank);
}

bool rank_is_timed(const struct rank *rank)
{
    return rank_process_record(rank) && (rank_process_record(rank)->flags & PROCESS_TIMED);
}

static uint64_t excess(uint64_t some, uint64_t other)
{
    return some - MIN(some, other);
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

static bool is_sound(const struct rank *rank, const struct record_span *row)
{
    return row->began <= (row->ended ?: rank->time) && row->ended <= rank->time + READING_NS;
}

static struct reading read_main_thread(const struct sighting *sighting, const struct rank *rank)
{
    const struct thread *thread = thread_of(rank, rank_process_record(rank)->main_thread);
    return (struct reading){ rank->time, sighting->held_ns + (thread ? thread->run_delay_ns : 0) };
}

static void note_open_span(struct sighting *sighting, const struct rank *rank, const struct record_span *row)
{
    const struct thread *thread = thread_of(rank, row->tid);
    if (!thread || row->began < sighting->began)
        return;
    if (row->began > sighting->began) {
        sighting->began = row->began;
        sighting->asleep_time = 0;
        sighting->runnable = false;
    }
    sighting->runnable |= thread->state == 'R';
    if (thread->state == 'S' || thread->state == 'D')
        sighting->asleep_time = rank->time;
}

static void note_stop(struct sighting *sighting, const struct rank *rank)
{
    FOR_EACH (const struct thread, thread, rank->threads)
        if (thread->state == 'T' || thread->state == 't' || rank->traced)
            sighting->stopped_time = rank->time;
}

/* From the pulses on either side of the span, or else from the thread's life so far. */
static uint64_t time_lost(const struct sighting *sighting, const struct rank *rank, const struct span *span)
{
    const struct reading *before =
        sighting->last.time <= span->row->began ? &sighting->last : &sighting->before_open_span;
    if (before->time > 0 && before->time <= span->row->began &&
        span->row->tid == rank_process_record(rank)->main_thread)
        return excess(read_main_thread(sighting, rank).lost_ns, before->lost_ns);
    const struct thread *thread = thread_of(rank, span->row->tid);
    double waits_per_run =
        thread && thread->cpu_ns ? (double)thread->run_delay_ns / (double)thread->cpu_ns : 0;
    return (uint64_t)MIN((double)span->cpu_ns * waits_per_run, (double)span->length);
}

static struct span measure(const struct sighting *sighting, const struct snapshot *snapshot, int index,
                           const struct record_span *row)
{
    const struct rank *rank = snapshot_rank(snapshot, index);
    const struct thread *thread = thread_of(rank, row->tid);
    uint64_t end = row->ended ?: rank->time;
    uint64_t cpu_at_end = row->ended || !thread ? row->cpu_ended : thread->cpu_ns;
    struct span span = {
        .row = row,
        .rank = index,
        .began = on_snapshot_clock(snapshot, rank, row->began),
        .length = end - row->began,
        .cpu_ns = MIN(excess(cpu_at_end, row->cpu_began), end - row->began),
        .is_new = row->began > sighting->settled_until && (!row->ended || end > sighting->judged_until),
        .suspended = sighting->stopped_time > row->began && sighting->stopped_time <= end,
        .sighted = sighting->began == row->began,
    };
    uint64_t seen_asleep = span.sighted ? excess(sighting->asleep_time, row->began) : 0;
    bool slept = row->ended ? row->flags & SPAN_SLEPT : seen_asleep > 0;
    span.own_ns = span.cpu_ns;
    if (slept)
        span.own_ns =
            MAX(MAX(span.cpu_ns, seen_asleep), excess(span.length, time_lost(sighting, rank, &span)));
    span.ran = span.cpu_ns >= span.length / RUNNING_SHARE || (span.sighted && sighting->runnable) ||
               (row->ended && !slept && !(row->flags & SPAN_POLLS));
    return span;
}

/* Open spans come last in a rank's table, so an ended one is measured before its sighting is replaced. */
static void add_spans(struct sightings *sightings, const struct snapshot *snapshot, int index, GArray *spans)
{
    struct sighting *sighting = sighting_of(sightings, index);
    const struct rank *rank = snapshot_rank(snapshot, index);
    uint64_t latest_end = sighting->judged_until;
    bool was_open_at_last = false;
    FOR_EACH (const struct record_span, row, rank->queues.record[RECORD_SPANS]) {
        if (!is_sound(rank, row))
            continue;
        if (row->ended == 0 && sightings->steady)
            note_open_span(sighting, rank, row);
        struct span span = measure(sighting, snapshot, index, row);
        g_array_append_val(spans, span);
        if (!(row->flags & SPAN_POLLS))
            latest_end = MAX(latest_end, row->ended);
        was_open_at_last |= row->ended == 0 && row->began < sighting->last.time;
    }
    sighting->judged_until = latest_end;
    if (!was_open_at_last)
        sighting->before_open_span = sighting->last;
    sighting->last = read_main_thread(sighting, rank);
}

static int by_end(const void *left, const void *right)
{
    int64_t a = span_end(left), b = span_end(right);
    return (a > b) - (a < b);
}

static void note_time(struct sightings *sightings, uint64_t time)
{
    uint64_t interval = sightings->time ? excess(time, sightings->time) : 0;
    sightings->steady = interval <= MAX(SECONDS, 2 * sightings->interval);
    sightings->time = time;
    sightings->interval = interval;
}

/* The rank that a call waited for may no longer list the gap that made it late. */
static void excuse_calls_before(GArray *spans, int64_t horizon)
{
    FOR_EACH (struct span, span, spans)
        if (!span_is_gap(span) && span->began < horizon)
            span->is_new = false;
}

/* Since when the rank's list is whole. */
static int64_t horizon_of(const struct snapshot *snapshot, const struct rank *rank)
{
    const struct record_span *oldest = NULL;
    bool has_lost_some = false;
    FOR_EACH (const struct record_span, row, rank->queues.record[RECORD_SPANS]) {
        has_lost_some |= row->flags & SPAN_DISPLACED_ONE;
        if (!(row->flags & SPAN_RARE) && is_sound(rank, row) && (!oldest || row->began < oldest->began))
            oldest = row;
    }
    return has_lost_some && oldest ? on_snapshot_clock(snapshot, rank, oldest->began) : INT64_MIN;
}

bool is_pulse_of_most_ranks(const struct snapshot *snapshot)
{
    int unknown = 0;
    FOR_EACH (const struct rank, rank, snapshot->ranks)
        unknown += rank->presence == RANK_UNREAD || (rank_process_record(rank) && !rank_is_timed(rank));
    return 2 * unknown < snapshot_size(snapshot);
}

GArray *sightings_add(struct sightings *sightings, const struct snapshot *snapshot)
{
    int size = snapshot_size(snapshot);
    g_array_set_size(sightings->ranks, size);
    GArray *spans = g_array_new(FALSE, FALSE, sizeof(struct span));
    for (int i = 0; i < size; i++)
        sighting_of(sightings, i)->held_ns += snapshot_rank(snapshot, i)->stopped_ns;
    if (!is_pulse_of_most_ranks(snapshot))
        return spans;
    note_time(sightings, snapshot->time);
    int64_t horizon = INT64_MIN;
    for (int i = 0; i < size; i++) {
        const struct rank *rank = snapshot_rank(snapshot, i);
        struct sighting *sighting = sighting_of(sightings, i);
        if (!rank_is_timed(rank))
            continue;
        if (sighting->pid != rank->id.pid) {
            clear_sighting(sighting);
            *sighting = (struct sighting){ .pid = rank->id.pid };
        }
        note_stop(sighting, rank);
        add_spans(sightings, snapshot, i, spans);
        horizon = MAX(horizon, horizon_of(snapshot, rank));
    }
    excuse_calls_before(spans, horizon);
    g_array_sort(spans, by_end);
    return spans;
}

bool sightings_are_steady(const struct sightings *sightings)
{
    return sightings->steady;
}

void sightings_settle(struct sightings *sightings, const struct span *span)
{
    struct sighting *sighting = sighting_of(sightings, span->rank);
    sighting->settled_until = MAX(sighting->settled_until, span->row->began);
}

void sightings_catch_stack(struct sightings *sightings, const struct snapshot *snapshot, int rank, pid_t tid)
{
    const struct thread *thread = thread_of(snapshot_rank(snapshot, rank), tid);
    if (!thread || !thread->stack)
        return;
    struct sighting *sighting = sighting_of(sightings, rank);
    clear_sighting(sighting);
    sighting->stack = g_array_new(FALSE, FALSE, sizeof(struct location));
    for (size_t i = 0; i < MIN(thread->stack->depth, MAX_ANOMALY_FRAMES); i++)
        g_array_append_vals(sighting->stack, thread->stack->frames[i], 1);
    sighting->stack_time = snapshot_rank(snapshot, rank)->time;
}

GArray *sightings_stack(const struct sightings *sightings, const struct snapshot *snapshot, int rank,
                        int64_t began, int64_t ended)
{
    const struct sighting *sighting = sighting_of(sightings, rank);
    int64_t time = on_snapshot_clock(snapshot, snapshot_rank(snapshot, rank), sighting->stack_time);
    return sighting->stack && time > began && time <= ended ? g_array_ref(sighting->stack) : NULL;
}

#include "watch/schedule.h"

#define NEVER UINT64_MAX

/* Most waits of a healthy job are over by this age, and cost it no inspection. */
#define RIPE_NS vigil_scaled(2550 * MILLISECONDS)
/* Ranks enter a call at slightly different times. */
#define NEARLY_RIPE_NS vigil_scaled(2050 * MILLISECONDS)
#define LONGEST_UNEXPLAINED_QUIET_NS vigil_scaled(60 * SECONDS)
#define REST_AFTER_PAUSE_NS vigil_scaled(3 * SECONDS)

/* Waits that have not changed are looked at again, ever more rarely, for what a pulse cannot see. */
#define RECHECK_IN_DOUBT_NS vigil_scaled(SECONDS)
#define RECHECK_NS vigil_scaled(30 * SECONDS)
#define LONGEST_RECHECK_NS vigil_scaled(3600 * SECONDS)

#define SHORTEST_SAMPLING_NS vigil_scaled(250 * MILLISECONDS)
#define LONGEST_SAMPLING_NS vigil_scaled(15 * SECONDS)

enum { SAMPLES_IN_A_TIMEOUT = 20, HASTE_OF_SAMPLING = 5, EXITED_WAIT = 1 };

/* What only another rank can end, or nothing: a blocking call, or having finalized or exited. */
struct wait_seen {
    uint64_t identity; /* 0 for none */
    bool is_call;
    uint64_t since;
    guint threads;
    bool examined;
};

struct rank_seen {
    pid_t pid;
    bool has_counter;
    uint64_t progress;
    bool has_moved; /* in the latest feed */
    struct wait_seen wait;
};

/* The waits that are nearly ripe. */
struct standstill {
    bool has_call;
    bool has_unexamined;
    uint64_t next_ripe_at; /* of the unexamined waits, young ones too */
};

enum stall_shown { STALL_UNSHOWN, STALL_BY_SAMPLES, STALL_BY_COUNTERS };

struct vigil {
    uint64_t timeout_ns;
    uint64_t now;
    bool is_paused;
    uint64_t trusts_looks_at;
    GArray *ranks; /* of struct rank_seen */

    uint64_t moved_at;
    uint64_t counted_since; /* every counter has been known and unchanged since */
    bool all_counted;
    bool has_seen_progress;
    bool uses_mpi;
    bool has_left_mpi;
    bool needs_samples;
    uint64_t longest_quiet_ns; /* of the spells that ended */
    enum stall_shown stall_confirmed;

    struct standstill standstill;

    enum duty duty;
    uint64_t began_at;
    uint64_t checked_at; /* with a look or without */
    uint64_t looked_at;
    uint64_t sampled_at;
    enum yield last_yield;
    uint64_t recheck_ns;
};

uint64_t vigil_scaled(uint64_t nanoseconds)
{
    static _Thread_local double scale;
    if (scale == 0) {
        double wanted = g_ascii_strtod(g_getenv("MPIWHY_TIME_SCALE") ?: "1", NULL);
        scale = wanted > 0 && wanted < 1 ? wanted : 1;
    }
    return (uint64_t)((double)nanoseconds * scale);
}

static bool is_conclusive(enum yield yield)
{
    return yield >= YIELD_CONCLUSIVE;
}

struct vigil *vigil_new(uint64_t timeout_ns)
{
    struct vigil *vigil = g_new(struct vigil, 1);
    *vigil = (struct vigil){ .timeout_ns = timeout_ns,
                             .ranks = g_array_new(FALSE, TRUE, sizeof(struct rank_seen)),
                             .standstill.next_ripe_at = NEVER,
                             .last_yield = YIELD_CONCLUSIVE,
                             .recheck_ns = RECHECK_NS };
    return vigil;
}

void vigil_free(struct vigil *vigil)
{
    g_array_unref(vigil->ranks);
    g_free(vigil);
}

static bool has_counter(const struct rank *rank)
{
    const struct record_process *process = rank->presence == RANK_PRESENT ? rank_process_record(rank) : NULL;
    return process && process->main_thread != 0 && !(process->flags & PROCESS_UNKNOWN_ABI);
}

static bool has_left_mpi(const struct rank *rank)
{
    return rank->presence == RANK_GONE ||
           (has_counter(rank) && rank_process_record(rank)->phase == PHASE_FINALIZED);
}

static bool is_blocked(const struct record_thread *thread)
{
    return thread->call && thread->wait != WAIT_POLL;
}

/* As beside a thread that does nothing but listen. */
static bool has_free_thread(const struct rank *rank)
{
    FOR_EACH (const struct record_thread, thread, rank->queues.record[RECORD_THREADS])
        if (!is_blocked(thread) && rank_process_record(rank)->thread_level == THREADS_MULTIPLE)
            return true;
    return false;
}

/* `step` is the time since the last feed, before which the wait was not there. */
static struct wait_seen wait_of(const struct vigil *vigil, const struct rank *rank, uint64_t step)
{
    struct wait_seen wait = { .since = vigil->now };
    if (rank->presence == RANK_GONE_OR_LATE || has_left_mpi(rank)) {
        wait.identity = EXITED_WAIT;
        return wait;
    }
    if (!has_counter(rank) || has_free_thread(rank))
        return wait;
    /* MPI_Finalize is a new wait once the program's callbacks have run. */
    bool has_callbacks = rank_process_record(rank)->flags & PROCESS_CALLBACKS_PENDING;
    uint64_t identity = 2 * rank_process_record(rank)->progress + has_callbacks,
             began = rank_process_record(rank)->progress_time;
    FOR_EACH (const struct record_thread, thread, rank->queues.record[RECORD_THREADS]) {
        if (!is_blocked(thread))
            continue;
        identity = record_hash(record_hash(identity + thread->tid) + thread->serial);
        began = MAX(began, thread->entry_time);
        wait.is_call = true;
    }
    wait.identity = wait.is_call ? identity : 0;
    wait.since -= MIN(step, rank->time - MIN(rank->time, began));
    if (rank_process_record(rank)->thread_level == THREADS_MULTIPLE && rank->threads)
        wait.threads = rank->threads->len;
    return wait;
}

static void follow_wait(struct wait_seen *known, struct wait_seen seen)
{
    if (seen.identity != known->identity) {
        *known = seen;
    } else if (seen.threads < known->threads) {
        /* The thread that could still have acted may be the one that ended. */
        known->threads = seen.threads;
        known->examined = false;
    }
}

/* Returns whether the rank has moved. */
static bool follow_counter(struct vigil *vigil, struct rank_seen *known, const struct rank *rank)
{
    if (rank->presence == RANK_GONE) {
        /* Its last operations went with it. */
        if (known->pid)
            vigil->counted_since = vigil->now;
        known->pid = 0;
        return false;
    }
    if (!has_counter(rank)) {
        vigil->all_counted = false;
        vigil->needs_samples |= rank->presence == RANK_PRESENT && rank->id.has_mpi && !known->has_counter;
        vigil->has_seen_progress |= rank->progressed;
        return rank->progressed;
    }
    const struct record_process *process = rank_process_record(rank);
    bool is_new = !known->has_counter || known->pid != rank->id.pid;
    bool moved = is_new || process->progress != known->progress;
    vigil->has_seen_progress |= moved && !is_new;
    *known = (struct rank_seen){ rank->id.pid, true, process->progress, .wait = known->wait };
    vigil->all_counted &= !(process->flags & PROCESS_LOST_TRACK);
    return moved;
}

static void take_stock(struct vigil *vigil)
{
    struct standstill still = { .next_ripe_at = NEVER };
    bool any_call = false;
    FOR_EACH (const struct rank_seen, rank, vigil->ranks) {
        const struct wait_seen *wait = &rank->wait;
        if (!wait->identity)
            continue;
        any_call |= wait->is_call;
        if (!wait->examined)
            still.next_ripe_at = MIN(still.next_ripe_at, wait->since + RIPE_NS);
        if (vigil->now < wait->since + NEARLY_RIPE_NS)
            continue;
        still.has_call |= wait->is_call;
        still.has_unexamined |= !wait->examined;
    }
    if (!any_call || (!still.has_call && still.has_unexamined))
        still.next_ripe_at = NEVER;
    vigil->standstill = still;
}

bool vigil_feed(struct vigil *vigil, const struct snapshot *snapshot, uint64_t elapsed_ns, bool paused)
{
    uint64_t step = paused || vigil->is_paused || vigil->ranks->len == 0 ? 0 : elapsed_ns;
    vigil->now += step;
    vigil->is_paused = paused;
    if (paused)
        vigil->trusts_looks_at = vigil->now + REST_AFTER_PAUSE_NS;
    g_array_set_size(vigil->ranks, snapshot_size(snapshot));
    vigil->all_counted = snapshot->size_known;
    vigil->has_left_mpi = true;
    vigil->needs_samples = false;
    vigil->uses_mpi = false;
    bool moved = false;
    for (int i = 0; i < snapshot_size(snapshot); i++) {
        const struct rank *rank = snapshot_rank(snapshot, i);
        struct rank_seen *known = &g_array_index(vigil->ranks, struct rank_seen, i);
        known->has_moved = follow_counter(vigil, known, rank);
        moved |= known->has_moved;
        follow_wait(&known->wait, wait_of(vigil, rank, step));
        vigil->has_left_mpi &= rank->presence == RANK_GONE_OR_LATE || has_left_mpi(rank);
        vigil->uses_mpi |= rank->id.has_mpi || known->has_counter;
    }
    if (moved) {
        vigil->longest_quiet_ns = MAX(vigil->longest_quiet_ns, vigil_quiet_ns(vigil));
        vigil->stall_confirmed = STALL_UNSHOWN;
    }
    if (moved || !vigil->uses_mpi)
        vigil->moved_at = vigil->counted_since = vigil->now;
    take_stock(vigil);
    return moved;
}

bool vigil_saw_move(const struct vigil *vigil, const rankset *ranks)
{
    FOR_EACH_RANK (rank, ranks)
        if ((guint)rank < vigil->ranks->len && g_array_index(vigil->ranks, struct rank_seen, rank).has_moved)
            return true;
    return false;
}

rankset *vigil_waiting_ranks(const struct vigil *vigil)
{
    rankset *ranks = rankset_new();
    for (guint i = 0; i < vigil->ranks->len; i++)
        if (g_array_index(vigil->ranks, struct rank_seen, i).wait.identity)
            rankset_add(ranks, (int)i);
    return ranks;
}

static uint64_t check_due_at(const struct vigil *vigil)
{
    const struct standstill *still = &vigil->standstill;
    bool rechecks = still->has_call && !still->has_unexamined;
    return MIN(still->next_ripe_at, rechecks ? vigil->checked_at + vigil->recheck_ns : NEVER);
}

/* Ranks that poll or compute cannot deadlock, but SIGTERM should find something to print. */
static uint64_t examination_due_at(const struct vigil *vigil)
{
    if (vigil->looked_at >= vigil->moved_at + NEARLY_RIPE_NS || vigil->needs_samples)
        return NEVER;
    return vigil->moved_at + CLAMP(2 * vigil->longest_quiet_ns, RIPE_NS, LONGEST_UNEXPLAINED_QUIET_NS);
}

static uint64_t stall_due_at(const struct vigil *vigil)
{
    uint64_t due = NEVER;
    if (vigil->stall_confirmed == STALL_UNSHOWN)
        due = vigil->moved_at + vigil->timeout_ns;
    else if (vigil->stall_confirmed == STALL_BY_SAMPLES && vigil->all_counted)
        due = vigil->counted_since + vigil->timeout_ns;
    return !is_conclusive(vigil->last_yield) && vigil->duty == DUTY_CONFIRM_STALL
               ? MAX(due, vigil->looked_at + vigil->recheck_ns)
               : due;
}

/* Samples can miss progress, so they come faster once one has shown none. */
static uint64_t sample_due_at(const struct vigil *vigil)
{
    if (!vigil->needs_samples)
        return NEVER;
    uint64_t period = MIN(vigil->timeout_ns / SAMPLES_IN_A_TIMEOUT, LONGEST_SAMPLING_NS);
    if (vigil->sampled_at > vigil->moved_at && !vigil_is_stalled(vigil))
        period /= HASTE_OF_SAMPLING;
    return MAX(vigil->sampled_at, vigil->moved_at) + MAX(period, SHORTEST_SAMPLING_NS);
}

enum duty vigil_duty(const struct vigil *vigil)
{
    if (vigil_time_to_duty(vigil) > 0)
        return DUTY_NONE;
    if (vigil->now >= stall_due_at(vigil))
        return DUTY_CONFIRM_STALL;
    if (vigil->now >= examination_due_at(vigil))
        return DUTY_EXAMINE;
    return vigil->now >= check_due_at(vigil) ? DUTY_CHECK_WAITS : DUTY_SAMPLE;
}

uint64_t vigil_time_to_duty(const struct vigil *vigil)
{
    uint64_t due = MIN(MIN(stall_due_at(vigil), examination_due_at(vigil)),
                       MIN(check_due_at(vigil), sample_due_at(vigil)));
    due = MAX(due, vigil->trusts_looks_at);
    return vigil->is_paused || due == NEVER ? NEVER : due - MIN(due, vigil->now);
}

void vigil_begin(struct vigil *vigil, enum duty duty)
{
    vigil->duty = duty;
    vigil->began_at = vigil->now;
}

void vigil_end(struct vigil *vigil, enum yield yield)
{
    if (yield != YIELD_HARMLESS)
        vigil->sampled_at = vigil->now;
    if (vigil->duty == DUTY_SAMPLE || !vigil_trusts_looks(vigil))
        return;
    bool conclusive = is_conclusive(yield), any_new = false;
    FOR_EACH (struct rank_seen, rank, vigil->ranks) {
        struct wait_seen *wait = &rank->wait;
        bool was_seen = wait->identity && wait->since + (conclusive ? 0 : RIPE_NS) <= vigil->began_at;
        any_new |= was_seen && !wait->examined;
        wait->examined |= was_seen;
    }
    if (any_new || conclusive != is_conclusive(vigil->last_yield))
        vigil->recheck_ns = conclusive ? RECHECK_NS : RECHECK_IN_DOUBT_NS;
    else
        vigil->recheck_ns = MIN(4 * vigil->recheck_ns, LONGEST_RECHECK_NS);
    vigil->last_yield = yield;
    vigil->checked_at = vigil->now;
    if (yield != YIELD_HARMLESS)
        vigil->looked_at = vigil->now;
    if (vigil->duty == DUTY_CONFIRM_STALL && yield != YIELD_NOTHING && vigil_is_stalled(vigil))
        vigil->stall_confirmed = vigil_counters_show_stall(vigil) ? STALL_BY_COUNTERS : STALL_BY_SAMPLES;
    take_stock(vigil);
}

bool vigil_trusts_looks(const struct vigil *vigil)
{
    return vigil->now >= vigil->trusts_looks_at;
}

uint64_t vigil_quiet_ns(const struct vigil *vigil)
{
    return vigil->now - vigil->moved_at;
}

bool vigil_has_seen_progress(const struct vigil *vigil)
{
    return vigil->has_seen_progress;
}

bool vigil_uses_mpi(const struct vigil *vigil)
{
    return vigil->uses_mpi;
}

bool vigil_has_left_mpi(const struct vigil *vigil)
{
    return vigil->has_left_mpi;
}

bool vigil_is_stalled(const struct vigil *vigil)
{
    return vigil_quiet_ns(vigil) >= vigil->timeout_ns;
}

bool vigil_counters_show_stall(const struct vigil *vigil)
{
    return vigil->all_counted && vigil->now - vigil->counted_since >= vigil->timeout_ns;
}

#include "watch/schedule.h"

#define NEVER UINT64_MAX

/* Most waits of a healthy job are over by this age, and cost it no inspection. */
#define RIPE_NS scaled_time(2550 * MILLISECONDS)
/* Ranks enter a call at slightly different times. */
#define NEARLY_RIPE_NS scaled_time(2050 * MILLISECONDS)
#define LONGEST_UNEXPLAINED_QUIET_NS scaled_time(60 * SECONDS)
#define REST_AFTER_PAUSE_NS scaled_time(3 * SECONDS)

/* Waits that have not changed are looked at again, ever more rarely, for what a pulse cannot see. */
#define RECHECK_IN_DOUBT_NS scaled_time(SECONDS)
#define RECHECK_NS scaled_time(30 * SECONDS)
#define LONGEST_RECHECK_NS scaled_time(3600 * SECONDS)

#define SHORTEST_SAMPLING_NS scaled_time(250 * MILLISECONDS)
#define LONGEST_SAMPLING_NS scaled_time(15 * SECONDS)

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

struct schedule {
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

    enum watch_action action;
    uint64_t began_at;
    uint64_t checked_at; /* with a look or without */
    uint64_t looked_at;
    uint64_t sampled_at;
    enum action_result last_result;
    uint64_t recheck_ns;
};

uint64_t scaled_time(uint64_t nanoseconds)
{
    static _Thread_local double scale;
    if (scale == 0) {
        double wanted = g_ascii_strtod(g_getenv("MPIWHY_TIME_SCALE") ?: "1", NULL);
        scale = wanted > 0 && wanted < 1 ? wanted : 1;
    }
    return (uint64_t)((double)nanoseconds * scale);
}

static bool is_conclusive(enum action_result result)
{
    return result >= RESULT_CONCLUSIVE;
}

struct schedule *schedule_new(uint64_t timeout_ns)
{
    struct schedule *schedule = g_new(struct schedule, 1);
    *schedule = (struct schedule){ .timeout_ns = timeout_ns,
                                   .ranks = g_array_new(FALSE, TRUE, sizeof(struct rank_seen)),
                                   .standstill.next_ripe_at = NEVER,
                                   .last_result = RESULT_CONCLUSIVE,
                                   .recheck_ns = RECHECK_NS };
    return schedule;
}

void schedule_free(struct schedule *schedule)
{
    g_array_unref(schedule->ranks);
    g_free(schedule);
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
static struct wait_seen wait_of(const struct schedule *schedule, const struct rank *rank, uint64_t step)
{
    struct wait_seen wait = { .since = schedule->now };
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
static bool follow_counter(struct schedule *schedule, struct rank_seen *known, const struct rank *rank)
{
    if (rank->presence == RANK_GONE) {
        /* Its last operations went with it. */
        if (known->pid)
            schedule->counted_since = schedule->now;
        known->pid = 0;
        return false;
    }
    if (!has_counter(rank)) {
        schedule->all_counted = false;
        schedule->needs_samples |= rank->presence == RANK_PRESENT && rank->id.has_mpi && !known->has_counter;
        schedule->has_seen_progress |= rank->progressed;
        return rank->progressed;
    }
    const struct record_process *process = rank_process_record(rank);
    bool is_new = !known->has_counter || known->pid != rank->id.pid;
    bool moved = is_new || process->progress != known->progress;
    schedule->has_seen_progress |= moved && !is_new;
    *known = (struct rank_seen){ rank->id.pid, true, process->progress, .wait = known->wait };
    schedule->all_counted &= !(process->flags & PROCESS_LOST_TRACK);
    return moved;
}

static void take_stock(struct schedule *schedule)
{
    struct standstill still = { .next_ripe_at = NEVER };
    bool any_call = false;
    FOR_EACH (const struct rank_seen, rank, schedule->ranks) {
        const struct wait_seen *wait = &rank->wait;
        if (!wait->identity)
            continue;
        any_call |= wait->is_call;
        if (!wait->examined)
            still.next_ripe_at = MIN(still.next_ripe_at, wait->since + RIPE_NS);
        if (schedule->now < wait->since + NEARLY_RIPE_NS)
            continue;
        still.has_call |= wait->is_call;
        still.has_unexamined |= !wait->examined;
    }
    if (!any_call || (!still.has_call && still.has_unexamined))
        still.next_ripe_at = NEVER;
    schedule->standstill = still;
}

bool schedule_update(struct schedule *schedule, const struct snapshot *snapshot, uint64_t elapsed_ns,
                     bool paused)
{
    uint64_t step = paused || schedule->is_paused || schedule->ranks->len == 0 ? 0 : elapsed_ns;
    schedule->now += step;
    schedule->is_paused = paused;
    if (paused)
        schedule->trusts_looks_at = schedule->now + REST_AFTER_PAUSE_NS;
    g_array_set_size(schedule->ranks, snapshot_size(snapshot));
    schedule->all_counted = snapshot->size_known;
    schedule->has_left_mpi = true;
    schedule->needs_samples = false;
    schedule->uses_mpi = false;
    bool moved = false;
    for (int i = 0; i < snapshot_size(snapshot); i++) {
        const struct rank *rank = snapshot_rank(snapshot, i);
        struct rank_seen *known = &g_array_index(schedule->ranks, struct rank_seen, i);
        known->has_moved = follow_counter(schedule, known, rank);
        moved |= known->has_moved;
        follow_wait(&known->wait, wait_of(schedule, rank, step));
        schedule->has_left_mpi &= rank->presence == RANK_GONE_OR_LATE || has_left_mpi(rank);
        schedule->uses_mpi |= rank->id.has_mpi || known->has_counter;
    }
    if (moved) {
        schedule->longest_quiet_ns = MAX(schedule->longest_quiet_ns, schedule_idle_ns(schedule));
        schedule->stall_confirmed = STALL_UNSHOWN;
    }
    if (moved || !schedule->uses_mpi)
        schedule->moved_at = schedule->counted_since = schedule->now;
    take_stock(schedule);
    return moved;
}

bool schedule_saw_progress(const struct schedule *schedule, const rankset *ranks)
{
    FOR_EACH_RANK (rank, ranks)
        if ((guint)rank < schedule->ranks->len &&
            g_array_index(schedule->ranks, struct rank_seen, rank).has_moved)
            return true;
    return false;
}

rankset *schedule_waiting_ranks(const struct schedule *schedule)
{
    rankset *ranks = rankset_new();
    for (guint i = 0; i < schedule->ranks->len; i++)
        if (g_array_index(schedule->ranks, struct rank_seen, i).wait.identity)
            rankset_add(ranks, (int)i);
    return ranks;
}

static uint64_t check_due_at(const struct schedule *schedule)
{
    const struct standstill *still = &schedule->standstill;
    bool rechecks = still->has_call && !still->has_unexamined;
    return MIN(still->next_ripe_at, rechecks ? schedule->checked_at + schedule->recheck_ns : NEVER);
}

/* Ranks that poll or compute cannot deadlock, but SIGTERM should find something to print. */
static uint64_t examination_due_at(const struct schedule *schedule)
{
    if (schedule->looked_at >= schedule->moved_at + NEARLY_RIPE_NS || schedule->needs_samples)
        return NEVER;
    return schedule->moved_at + CLAMP(2 * schedule->longest_quiet_ns, RIPE_NS, LONGEST_UNEXPLAINED_QUIET_NS);
}

static uint64_t stall_due_at(const struct schedule *schedule)
{
    uint64_t due = NEVER;
    if (schedule->stall_confirmed == STALL_UNSHOWN)
        due = schedule->moved_at + schedule->timeout_ns;
    else if (schedule->stall_confirmed == STALL_BY_SAMPLES && schedule->all_counted)
        due = schedule->counted_since + schedule->timeout_ns;
    return !is_conclusive(schedule->last_result) && schedule->action == ACTION_CONFIRM_STALL
               ? MAX(due, schedule->looked_at + schedule->recheck_ns)
               : due;
}

/* Samples can miss progress, so they come faster once one has shown none. */
static uint64_t sample_due_at(const struct schedule *schedule)
{
    if (!schedule->needs_samples)
        return NEVER;
    uint64_t period = MIN(schedule->timeout_ns / SAMPLES_IN_A_TIMEOUT, LONGEST_SAMPLING_NS);
    if (schedule->sampled_at > schedule->moved_at && !schedule_is_stalled(schedule))
        period /= HASTE_OF_SAMPLING;
    return MAX(schedule->sampled_at, schedule->moved_at) + MAX(period, SHORTEST_SAMPLING_NS);
}

enum watch_action schedule_due_action(const struct schedule *schedule)
{
    if (schedule_time_to_action(schedule) > 0)
        return ACTION_NONE;
    if (schedule->now >= stall_due_at(schedule))
        return ACTION_CONFIRM_STALL;
    if (schedule->now >= examination_due_at(schedule))
        return ACTION_INSPECT_IDLE_JOB;
    return schedule->now >= check_due_at(schedule) ? ACTION_CHECK_WAITS : ACTION_SAMPLE;
}

uint64_t schedule_time_to_action(const struct schedule *schedule)
{
    uint64_t due = MIN(MIN(stall_due_at(schedule), examination_due_at(schedule)),
                       MIN(check_due_at(schedule), sample_due_at(schedule)));
    due = MAX(due, schedule->trusts_looks_at);
    return schedule->is_paused || due == NEVER ? NEVER : due - MIN(due, schedule->now);
}

void schedule_begin_action(struct schedule *schedule, enum watch_action action)
{
    schedule->action = action;
    schedule->began_at = schedule->now;
}

void schedule_end_action(struct schedule *schedule, enum action_result result)
{
    if (result != RESULT_NOT_INSPECTED)
        schedule->sampled_at = schedule->now;
    if (schedule->action == ACTION_SAMPLE || !schedule_may_act(schedule))
        return;
    bool conclusive = is_conclusive(result), any_new = false;
    FOR_EACH (struct rank_seen, rank, schedule->ranks) {
        struct wait_seen *wait = &rank->wait;
        bool was_seen = wait->identity && wait->since + (conclusive ? 0 : RIPE_NS) <= schedule->began_at;
        any_new |= was_seen && !wait->examined;
        wait->examined |= was_seen;
    }
    if (any_new || conclusive != is_conclusive(schedule->last_result))
        schedule->recheck_ns = conclusive ? RECHECK_NS : RECHECK_IN_DOUBT_NS;
    else
        schedule->recheck_ns = MIN(4 * schedule->recheck_ns, LONGEST_RECHECK_NS);
    schedule->last_result = result;
    schedule->checked_at = schedule->now;
    if (result != RESULT_NOT_INSPECTED)
        schedule->looked_at = schedule->now;
    if (schedule->action == ACTION_CONFIRM_STALL && result != RESULT_FAILED && schedule_is_stalled(schedule))
        schedule->stall_confirmed =
            schedule_counters_show_stall(schedule) ? STALL_BY_COUNTERS : STALL_BY_SAMPLES;
    take_stock(schedule);
}

bool schedule_may_act(const struct schedule *schedule)
{
    return schedule->now >= schedule->trusts_looks_at;
}

uint64_t schedule_idle_ns(const struct schedule *schedule)
{
    return schedule->now - schedule->moved_at;
}

bool schedule_has_seen_progress(const struct schedule *schedule)
{
    return schedule->has_seen_progress;
}

bool schedule_uses_mpi(const struct schedule *schedule)
{
    return schedule->uses_mpi;
}

bool schedule_has_left_mpi(const struct schedule *schedule)
{
    return schedule->has_left_mpi;
}

bool schedule_is_stalled(const struct schedule *schedule)
{
    return schedule_idle_ns(schedule) >= schedule->timeout_ns;
}

bool schedule_counters_show_stall(const struct schedule *schedule)
{
    return schedule->all_counted && schedule->now - schedule->counted_since >= schedule->timeout_ns;
}

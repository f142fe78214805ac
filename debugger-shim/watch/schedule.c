#include "watch/schedule.h"

#define NEVER UINT64_MAX

/* Most waits of a healthy job end before this age, and so cost it no inspection. */
#define OLD_WAIT_NS scaled_time(2550 * MILLISECONDS)
/* Ranks enter a call at slightly different times, so slightly younger waits are checked along with those. */
#define NEARLY_OLD_WAIT_NS scaled_time(2050 * MILLISECONDS)
#define MAX_UNINSPECTED_IDLE_NS scaled_time(60 * SECONDS)
#define DELAY_AFTER_PAUSE_NS scaled_time(3 * SECONDS)

/* A progress check cannot see every change, so unchanged waits are checked again at growing intervals. */
#define INCONCLUSIVE_RECHECK_NS scaled_time(SECONDS)
#define RECHECK_NS scaled_time(30 * SECONDS)
#define MAX_RECHECK_NS scaled_time(3600 * SECONDS)

#define MIN_SAMPLE_PERIOD_NS scaled_time(250 * MILLISECONDS)
#define MAX_SAMPLE_PERIOD_NS scaled_time(15 * SECONDS)
enum { SAMPLES_PER_TIMEOUT = 20, IDLE_SAMPLING_SPEEDUP = 5 };

enum watch_input {
    INPUT_PROGRESS,
    INPUT_DEADLOCKED_RANK_PROGRESS,
    INPUT_STALL_FOUND,
    INPUT_COUNTERS_PROVE_STALL,
    INPUT_COUNTERS_PROVE_NOTHING,
    INPUT_DEADLOCK_PROVEN,
};

/* Any other input leaves the state as it is. */
static const struct {
    enum watch_state from;
    enum watch_input input;
    enum watch_state to;
} transitions[] = {
    { STATE_RUNNING, INPUT_STALL_FOUND, STATE_STALLED },
    { STATE_RUNNING, INPUT_DEADLOCK_PROVEN, STATE_DEADLOCKED },
    { STATE_STALLED, INPUT_PROGRESS, STATE_RUNNING },
    { STATE_STALLED, INPUT_COUNTERS_PROVE_STALL, STATE_STALL_PROVEN },
    { STATE_STALLED, INPUT_DEADLOCK_PROVEN, STATE_DEADLOCKED },
    { STATE_STALL_PROVEN, INPUT_PROGRESS, STATE_RUNNING },
    { STATE_STALL_PROVEN, INPUT_COUNTERS_PROVE_NOTHING, STATE_STALLED },
    { STATE_STALL_PROVEN, INPUT_DEADLOCK_PROVEN, STATE_DEADLOCKED },
    { STATE_DEADLOCKED, INPUT_DEADLOCKED_RANK_PROGRESS, STATE_RUNNING },
};

struct schedule {
    enum watch_state state; /* only apply_input() changes it */
    rankset *deadlocked;
    struct job_progress progress;
    uint64_t timeout_ns;
    uint64_t may_act_at;

    /* The latest action, and when actions last ended. */
    enum watch_action action;
    uint64_t action_began_at;
    uint64_t checked_at; /* with or without an inspection */
    uint64_t inspected_at;
    uint64_t sampled_at; /* every inspection also serves as a sample */
    bool was_conclusive;
    uint64_t recheck_ns;
    /* Whether ACTION_CONFIRM_STALL has been done since the last progress, and with what evidence at hand. */
    enum { NOT_CONFIRMED, CONFIRMED_BY_SAMPLES, CONFIRMED_BY_COUNTERS } stall;
};

static void apply_input(struct schedule *schedule, enum watch_input input)
{
    for (size_t i = 0; i < G_N_ELEMENTS(transitions); i++) {
        if (transitions[i].from == schedule->state && transitions[i].input == input) {
            schedule->state = transitions[i].to;
            return;
        }
    }
}

uint64_t scaled_time(uint64_t nanoseconds)
{
    static _Thread_local double scale;
    if (scale == 0) {
        double wanted = g_ascii_strtod(g_getenv("MPIWHY_TIME_SCALE") ?: "1", NULL);
        scale = wanted > 0 && wanted < 1 ? wanted : 1;
    }
    return (uint64_t)((double)nanoseconds * scale);
}

struct schedule *schedule_new(uint64_t timeout_ns)
{
    struct schedule *schedule = g_new(struct schedule, 1);
    *schedule = (struct schedule){ .deadlocked = rankset_new(),
                                   .progress.ranks = g_array_new(FALSE, TRUE, sizeof(struct rank_progress)),
                                   .timeout_ns = timeout_ns,
                                   .was_conclusive = true,
                                   .recheck_ns = RECHECK_NS };
    return schedule;
}

void schedule_free(struct schedule *schedule)
{
    g_array_unref(schedule->deadlocked);
    g_array_unref(schedule->progress.ranks);
    g_free(schedule);
}

/* A rank that has left MPI is no reason for a check unless another rank waits in a call. */
static uint64_t wait_check_due_at(const struct schedule *schedule)
{
    uint64_t first_old_at = NEVER;
    bool has_call = false, has_old_call = false, has_old_unchecked = false;
    FOR_EACH (const struct rank_progress, rank, schedule->progress.ranks) {
        const struct tracked_wait *wait = &rank->wait;
        if (!wait->id)
            continue;
        bool is_old = schedule->progress.now >= wait->since + NEARLY_OLD_WAIT_NS;
        has_call |= wait->is_call;
        has_old_call |= is_old && wait->is_call;
        has_old_unchecked |= is_old && !wait->is_checked;
        if (!wait->is_checked)
            first_old_at = MIN(first_old_at, wait->since + OLD_WAIT_NS);
    }
    if (!has_old_call)
        return has_call && !has_old_unchecked ? first_old_at : NEVER;
    return has_old_unchecked ? first_old_at : MIN(first_old_at, schedule->checked_at + schedule->recheck_ns);
}

/* Ranks that poll or compute cannot deadlock, but there should be a report to print if SIGTERM comes. */
static uint64_t idle_inspection_due_at(const struct schedule *schedule)
{
    const struct job_progress *progress = &schedule->progress;
    if (schedule->inspected_at >= progress->progressed_at + NEARLY_OLD_WAIT_NS || progress->needs_samples)
        return NEVER;
    return progress->progressed_at +
           CLAMP(2 * progress->longest_idle_ns, OLD_WAIT_NS, MAX_UNINSPECTED_IDLE_NS);
}

static uint64_t stall_confirmation_due_at(const struct schedule *schedule)
{
    uint64_t due = NEVER;
    if (schedule->stall == NOT_CONFIRMED)
        due = schedule->progress.progressed_at + schedule->timeout_ns;
    else if (schedule->stall == CONFIRMED_BY_SAMPLES && schedule->progress.all_have_counters)
        due = schedule->progress.unchanged_since + schedule->timeout_ns;
    bool is_retry = !schedule->was_conclusive && schedule->action == ACTION_CONFIRM_STALL;
    return is_retry ? MAX(due, schedule->inspected_at + schedule->recheck_ns) : due;
}

/* Samples can miss progress, so they are taken more often once one has shown none. */
static uint64_t sample_due_at(const struct schedule *schedule)
{
    if (!schedule->progress.needs_samples)
        return NEVER;
    uint64_t period = MIN(schedule->timeout_ns / SAMPLES_PER_TIMEOUT, MAX_SAMPLE_PERIOD_NS);
    if (schedule->sampled_at > schedule->progress.progressed_at && !schedule_is_stalled(schedule))
        period /= IDLE_SAMPLING_SPEEDUP;
    return MAX(schedule->sampled_at, schedule->progress.progressed_at) + MAX(period, MIN_SAMPLE_PERIOD_NS);
}

uint64_t schedule_time_to_action(const struct schedule *schedule)
{
    uint64_t wait_check_at = wait_check_due_at(schedule);
    uint64_t due = MIN(MIN(stall_confirmation_due_at(schedule), idle_inspection_due_at(schedule)),
                       MIN(wait_check_at, sample_due_at(schedule)));
    due = MAX(due, schedule->may_act_at);
    return schedule->progress.is_paused || due == NEVER ? NEVER : minus_or_zero(due, schedule->progress.now);
}

enum watch_action schedule_begin_action(struct schedule *schedule)
{
    if (schedule_time_to_action(schedule) > 0)
        return ACTION_NONE;
    uint64_t now = schedule->action_began_at = schedule->progress.now;
    schedule->action = now >= stall_confirmation_due_at(schedule) ? ACTION_CONFIRM_STALL
                       : now >= idle_inspection_due_at(schedule)  ? ACTION_INSPECT_IDLE_JOB
                       : now >= wait_check_due_at(schedule)       ? ACTION_CHECK_WAITS
                                                                  : ACTION_SAMPLE;
    return schedule->action;
}

void schedule_end_action(struct schedule *schedule, enum action_result result)
{
    uint64_t now = schedule->progress.now;
    if (result != RESULT_NOT_INSPECTED)
        schedule->sampled_at = now;
    if (schedule->action == ACTION_SAMPLE || !schedule_may_act(schedule))
        return;
    bool is_conclusive = result == RESULT_CONCLUSIVE || result == RESULT_NOT_INSPECTED, has_new_wait = false;
    FOR_EACH (struct rank_progress, rank, schedule->progress.ranks) {
        struct tracked_wait *wait = &rank->wait;
        /* After an inconclusive action, a young wait still gets its own check when it is old. */
        bool is_covered =
            wait->id && wait->since + (is_conclusive ? 0 : OLD_WAIT_NS) <= schedule->action_began_at;
        has_new_wait |= is_covered && !wait->is_checked;
        wait->is_checked |= is_covered;
    }
    if (has_new_wait || is_conclusive != schedule->was_conclusive)
        schedule->recheck_ns = is_conclusive ? RECHECK_NS : INCONCLUSIVE_RECHECK_NS;
    else
        schedule->recheck_ns = MIN(4 * schedule->recheck_ns, MAX_RECHECK_NS);
    schedule->was_conclusive = is_conclusive;
    schedule->checked_at = now;
    if (result != RESULT_NOT_INSPECTED)
        schedule->inspected_at = now;
    if (schedule->action == ACTION_CONFIRM_STALL && result != RESULT_FAILED && schedule_is_stalled(schedule))
        schedule->stall =
            schedule_counters_show_stall(schedule) ? CONFIRMED_BY_COUNTERS : CONFIRMED_BY_SAMPLES;
}

static bool deadlocked_rank_has_progressed(const struct schedule *schedule)
{
    const GArray *ranks = schedule->progress.ranks;
    FOR_EACH_RANK (rank, schedule->deadlocked)
        if ((guint)rank < ranks->len && g_array_index(ranks, struct rank_progress, rank).has_progressed)
            return true;
    return false;
}

/* Ranks that have all finalized may be writing the job's results. An inspection that is due goes first, so
 * that the report is up to date before the job is killed. */
static bool counters_prove_stall(const struct schedule *schedule)
{
    return schedule_counters_show_stall(schedule) && !schedule->progress.has_left_mpi &&
           schedule->progress.now < stall_confirmation_due_at(schedule);
}

bool schedule_update(struct schedule *schedule, const struct snapshot *snapshot, uint64_t elapsed_ns,
                     bool is_paused)
{
    bool has_progressed = progress_update(&schedule->progress, snapshot, elapsed_ns, is_paused);
    if (is_paused)
        schedule->may_act_at = schedule->progress.now + DELAY_AFTER_PAUSE_NS;
    if (has_progressed)
        schedule->stall = NOT_CONFIRMED;

    if (deadlocked_rank_has_progressed(schedule)) {
        g_array_set_size(schedule->deadlocked, 0);
        apply_input(schedule, INPUT_DEADLOCKED_RANK_PROGRESS);
    } else if (has_progressed) {
        apply_input(schedule, INPUT_PROGRESS);
    } else {
        apply_input(schedule, counters_prove_stall(schedule) ? INPUT_COUNTERS_PROVE_STALL
                                                             : INPUT_COUNTERS_PROVE_NOTHING);
    }
    return has_progressed && schedule->state == STATE_RUNNING;
}

bool schedule_add_deadlock(struct schedule *schedule, const struct diagnosis *diagnosis)
{
    if (diagnosis->verdict != VERDICT_DEADLOCK || !schedule_may_act(schedule))
        return false;
    bool is_new = schedule->state != STATE_DEADLOCKED;
    FOR_EACH (const struct finding, finding, diagnosis->findings)
        is_new |= finding->proven && !rankset_overlaps(finding->directly_blocked, schedule->deadlocked);
    if (is_new)
        rankset_add_all(schedule->deadlocked, diagnosis->deadlocked);
    apply_input(schedule, INPUT_DEADLOCK_PROVEN);
    return is_new;
}

void schedule_add_stall(struct schedule *schedule)
{
    apply_input(schedule, INPUT_STALL_FOUND);
}

enum watch_state schedule_state(const struct schedule *schedule)
{
    return schedule->state;
}

const rankset *schedule_deadlocked_ranks(const struct schedule *schedule)
{
    return schedule->deadlocked;
}

const struct job_progress *schedule_progress(const struct schedule *schedule)
{
    return &schedule->progress;
}

bool schedule_may_act(const struct schedule *schedule)
{
    return schedule->progress.now >= schedule->may_act_at;
}

bool schedule_is_stalled(const struct schedule *schedule)
{
    return progress_idle_ns(&schedule->progress) >= schedule->timeout_ns;
}

bool schedule_counters_show_stall(const struct schedule *schedule)
{
    const struct job_progress *progress = &schedule->progress;
    return progress->all_have_counters && progress->now - progress->unchanged_since >= schedule->timeout_ns;
}

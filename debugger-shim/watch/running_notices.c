#include "watch/running_notices.h"

#include "diagnose/long_loops.h"
#include "diagnose/long_waits.h"
#include "report/format.h"
#include "watch/notifier.h"

/* A loop is reported after this long, or after the timeout if that is shorter. */
#define LONG_LOOP_NS scaled_time(10 * SECONDS)
#define REPORT_PERIOD_NS scaled_time(5 * SECONDS)

/* This bounds what a job can add to its log. */
enum { MAX_NOTICES = 10 };

struct running_notices {
    uint64_t timeout_ns;
    uint64_t report_due_at;
    bool is_reported[NOTICE_KINDS]; /* of what is going on now */
    GHashTable *reported_calls; /* those that ranks stood still in, or no longer reached */
};

struct running_notices *running_notices_new(uint64_t timeout_ns)
{
    struct running_notices *notices = g_new(struct running_notices, 1);
    *notices = (struct running_notices){ timeout_ns, .reported_calls = g_hash_table_new_full(
                                                         g_str_hash, g_str_equal, g_free, NULL) };
    return notices;
}

void running_notices_free(struct running_notices *notices)
{
    g_hash_table_unref(notices->reported_calls);
    g_free(notices);
}

/* Returns for how long the rank has shown no progress. One that is done with MPI may rest. */
static uint64_t idle_time(const struct job_progress *progress, const struct snapshot *snapshot, int i)
{
    const struct rank *rank = snapshot_rank(snapshot, i);
    const struct record_process *process = rank_process_record(rank);
    return rank->presence == RANK_PRESENT && (!process || process->phase == PHASE_ACTIVE)
               ? progress->now - g_array_index(progress->ranks, struct rank_progress, i).progressed_at
               : 0;
}

/* Returns the first of the ranks that is due for a notice of this kind, or -1. */
static int find_due_rank(const struct running_notices *notices, const struct job_progress *progress,
                         const struct wait_state *state, const rankset *ranks, enum notice_kind kind)
{
    FOR_EACH_RANK (rank, ranks)
        if (kind == NOTICE_LOOP
                ? long_loop_of(state->snapshot, rank)->lasted_ns >= MIN(LONG_LOOP_NS, notices->timeout_ns)
                : state->ranks[rank].activity != ACTIVITY_FINALIZING &&
                      idle_time(progress, state->snapshot, rank) >= notices->timeout_ns)
            return rank;
    return -1;
}

/* A healthy program may do the same in each of its phases, which is worth reporting only once. */
static bool is_new_place(struct running_notices *notices, const struct wait_state *state, int rank,
                         enum notice_kind kind)
{
    const GArray *waits = state->ranks[rank].waits;
    const struct location *location =
        kind == NOTICE_LOOP ? long_loop_location(state->snapshot, &long_loop_of(state->snapshot, rank)->exit)
        : waits->len > 0    ? g_array_index(waits, struct wait, 0).location
                            : NULL;
    g_autofree char *place = format_location(location);
    return g_hash_table_size(notices->reported_calls) < MAX_NOTICES &&
           g_hash_table_add(notices->reported_calls, g_strdup_printf("%d %s", kind, place ?: ""));
}

static bool send_once(struct running_notices *notices, const struct job_progress *progress,
                      const struct diagnosis *diagnosis, const rankset *ranks, enum notice_kind kind)
{
    int rank = find_due_rank(notices, progress, diagnosis->state, ranks, kind);
    bool is_new =
        rank >= 0 && !notices->is_reported[kind] && is_new_place(notices, diagnosis->state, rank, kind);
    notices->is_reported[kind] = rank >= 0;
    if (is_new)
        notifier_send_notice(diagnosis, kind);
    return is_new;
}

/* This is all that a healthy job costs. */
static bool may_have_news(const struct job_progress *progress, const struct snapshot *snapshot)
{
    for (int rank = 0; rank < snapshot_size(snapshot); rank++)
        if (idle_time(progress, snapshot, rank) >= LONG_WAIT_NS || long_loop_of(snapshot, rank))
            return true;
    return false;
}

/* The report has no findings, since a progress check holds too little for them. */
static bool report(struct running_notices *notices, const struct job_progress *progress,
                   const struct snapshot *snapshot)
{
    SCOPED(wait_state) *state = wait_state_new(snapshot);
    g_autoptr(GArray) findings = g_array_new(FALSE, FALSE, sizeof(struct finding));
    g_autoptr(rankset) none = rankset_new(), waiting = long_waits_find(state),
                       looping = long_loops_find(snapshot), still = rankset_new();
    rankset_add_difference(still, waiting, looping);
    const struct diagnosis diagnosis = { VERDICT_RUNNING, findings, none, .state = state };
    notifier_store_running_report(still->len > 0 || looping->len > 0 ? &diagnosis : NULL);
    bool has_news = send_once(notices, progress, &diagnosis, looping, NOTICE_LOOP);
    has_news |= send_once(notices, progress, &diagnosis, still, NOTICE_WAIT);
    if (has_news)
        notifier_print_running_report();
    return has_news;
}

bool running_notices_update(struct running_notices *notices, const struct schedule *schedule,
                            struct snapshot *snapshot)
{
    const struct job_progress *progress = schedule_progress(schedule);
    if (progress_idle_ns(progress) > 0 || !progress->has_seen_progress || !schedule_may_act(schedule))
        return false;
    if (schedule_state(schedule) != STATE_RUNNING || !may_have_news(progress, snapshot)) {
        notices->is_reported[NOTICE_LOOP] = notices->is_reported[NOTICE_WAIT] = false;
        notifier_store_running_report(NULL);
        return false;
    }
    if (progress->now < notices->report_due_at)
        return false;
    notices->report_due_at = progress->now + MIN(REPORT_PERIOD_NS, notices->timeout_ns / 4);
    for (int rank = 0; rank < snapshot_size(snapshot); rank++)
        snapshot_rank(snapshot, rank)->progressed =
            g_array_index(progress->ranks, struct rank_progress, rank).has_progressed;
    bool has_reported = report(notices, progress, snapshot);
    /* Otherwise the next comparison of samples would count this progress again. */
    FOR_EACH (struct rank, rank, snapshot->ranks)
        rank->progressed = false;
    return has_reported;
}

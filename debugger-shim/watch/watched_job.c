#include "watch/watched_job.h"

#include "common/error.h"
#include "common/procfs.h"
#include "diagnose/deadlock.h"
#include "snapshot/compare.h"

/* A proof needs two inspections, and more if the ranks seldom get a CPU. Once there is a proof, ranks that
 * have only just joined the deadlock get a little more time. */
#define INSPECTION_PAUSE_NS scaled_time(250 * MILLISECONDS)
enum { MAX_INSPECTIONS = 12, MAX_INSPECTIONS_WITH_PROOF = 4 };

struct watched_job *watched_job_new(struct live_job *live_job, uint64_t timeout_ns,
                                    struct reader_options reader)
{
    struct watched_job *watched = g_new(struct watched_job, 1);
    *watched = (struct watched_job){ live_job, schedule_new(timeout_ns), reader,
                                     .launcher_pid = live_job_get_job(live_job)->launcher_pid,
                                     .notices = running_notices_new(timeout_ns) };
    heartbeat_take_suspension();
    notifier_begin_job();
    return watched;
}

void watched_job_free(struct watched_job *watched)
{
    live_job_free(watched->live_job);
    schedule_free(watched->schedule);
    running_notices_free(watched->notices);
    g_clear_pointer(&watched->sample, snapshot_free);
    g_free(watched);
}

bool watched_job_may_get_ranks(const struct watched_job *watched)
{
    const struct job *job = live_job_get_job(watched->live_job);
    return job_is_multinode(job) && watched->launcher_pid && watched->launcher_pid == job->launcher_pid &&
           !procfs_has_ended(watched->launcher_pid);
}

static bool is_stopped(pid_t pid)
{
    return pid && g_ascii_toupper(procfs_state(pid)) == 'T';
}

/* A starter that is being debugged keeps the ranks in the MPIR hold, just before MPI_Init. */
static bool is_in_mpir_hold(pid_t starter, const struct snapshot *snapshot)
{
    bool before_init = false;
    FOR_EACH (const struct rank, rank, snapshot->ranks)
        before_init |= rank_process_record(rank) && rank_process_record(rank)->main_thread == 0;
    return starter && before_init && procfs_status(starter).tracer;
}

static bool is_suspended(const struct job *job, const struct snapshot *snapshot)
{
    FOR_EACH (const struct rank, rank, snapshot->ranks)
        FOR_EACH (const struct thread, thread, rank->threads)
            if (g_ascii_toupper(thread->state) == 'T')
                return true;
    return is_stopped(job->starter_pid) || is_stopped(job->launcher_pid) ||
           is_in_mpir_hold(job->starter_pid, snapshot);
}

static struct snapshot *take_snapshot(struct watched_job *watched, enum collect_depth depth,
                                      const rankset *only, GError **error)
{
    const struct collect_options options = { depth | COLLECT_UNATTENDED, only, .reader = watched->reader };
    heartbeat_set_inspecting(true);
    SCOPED(snapshot) *snapshot = live_job_inspect(watched->live_job, &options, error);
    heartbeat_set_inspecting(false);
    if (!snapshot || live_job_get_job(watched->live_job)->launcher_pid == watched->launcher_pid)
        return g_steal_pointer(&snapshot);
    g_set_error(error, MPIWHY_ERROR, ERROR_GONE, "the job has ended, and another has begun");
    return NULL;
}

static void update_schedule(struct watched_job *watched, const struct snapshot *snapshot)
{
    watched->is_suspended = is_suspended(live_job_get_job(watched->live_job), snapshot);
    bool is_paused = heartbeat_take_suspension() || watched->is_suspended;
    if (schedule_update(watched->schedule, snapshot, snapshot->time - watched->snapshot_time, is_paused))
        notifier_withdraw_report();
    watched->snapshot_time = snapshot->time;
    notifier_set_status(schedule_progress(watched->schedule), watched->is_suspended);
}

/* The detector may want the stack of a rank that is slow right now, and the records of the waiting ranks. */
static void detect_anomalies(struct watched_job *watched, const struct snapshot *progress_check)
{
    int slow_rank = notifier_feed_anomalies(progress_check);
    if (slow_rank >= 0) {
        g_autoptr(rankset) only = rankset_new();
        rankset_add(only, slow_rank);
        SCOPED(snapshot) *stack = take_snapshot(watched, COLLECT_STACKS, only, NULL);
        if (stack)
            notifier_feed_anomalies(stack);
    }
    g_autoptr(rankset) waiting = notifier_wanted_records();
    SCOPED(snapshot) *records = waiting->len ? take_snapshot(watched, COLLECT_RECORD, waiting, NULL) : NULL;
    SCOPED(wait_state) *wait_state = records ? wait_state_new(records) : NULL;
    if (wait_state)
        notifier_feed_records(wait_state);
}

struct snapshot *watched_job_check_progress(struct watched_job *watched, GError **error)
{
    struct snapshot *snapshot = take_snapshot(watched, COLLECT_PROGRESS, NULL, error);
    if (snapshot) {
        update_schedule(watched, snapshot);
        detect_anomalies(watched, snapshot);
    }
    return snapshot;
}

bool watched_job_may_be_deadlocked(struct watched_job *watched)
{
    const GArray *ranks = schedule_progress(watched->schedule)->ranks;
    g_autoptr(rankset) waiting = rankset_new();
    for (guint i = 0; i < ranks->len; i++)
        if (g_array_index(ranks, struct rank_progress, i).wait.id)
            rankset_add(waiting, (int)i);
    SCOPED(snapshot) *records = take_snapshot(watched, COLLECT_RECORD, waiting, NULL);
    return !records || deadlock_is_possible(records);
}

static struct snapshot *inspect_once(void *data, const struct collect_options *options,
                                     const struct snapshot *earlier, GError **error)
{
    struct watched_job *watched = data;
    struct snapshot *snapshot = take_snapshot(watched, options->depth, NULL, error);
    if (!snapshot)
        return NULL;
    if (earlier)
        snapshot_compare(earlier, snapshot);
    update_schedule(watched, snapshot);
    notifier_feed_anomalies(snapshot);
    return snapshot;
}

void watched_job_sample(struct watched_job *watched)
{
    SCOPED(snapshot) *earlier = g_steal_pointer(&watched->sample);
    watched->sample = inspect_once(
        watched, &(struct collect_options){ .depth = COLLECT_QUEUES | COLLECT_CONNECTIONS }, earlier, NULL);
    if (!watched->sample)
        return;
    if (earlier && progress_idle_ns(schedule_progress(watched->schedule)) > 0 &&
        schedule_state(watched->schedule) != STATE_DEADLOCKED) {
        SCOPED(diagnosis) *diagnosis = diagnose(watched->sample);
        notifier_store_report(diagnosis);
    }
    /* Otherwise the next comparison would carry this progress over, and count it again. */
    FOR_EACH (struct rank, rank, watched->sample->ranks)
        rank->progressed = false;
}

static bool is_final(void *data, const struct diagnosed_snapshot *latest, int count)
{
    const struct watched_job *watched = data;
    bool has_proof = latest->diagnosis->verdict == VERDICT_DEADLOCK;
    if (has_proof && count == 1)
        return false;
    return !latest->diagnosis->needs_more_time || watched->is_suspended ||
           count >= (has_proof ? MAX_INSPECTIONS_WITH_PROOF : MAX_INSPECTIONS);
}

struct diagnosed_snapshot *watched_job_inspect(struct watched_job *watched, int min_count)
{
    const struct inspect_plan plan = { .options.depth = COLLECT_QUEUES,
                                       .first_pause_ns = INSPECTION_PAUSE_NS,
                                       .longest_pause_ns = INSPECTION_PAUSE_NS,
                                       .min_count = min_count,
                                       .waits_are_old = true,
                                       .inspect = inspect_once,
                                       .is_final = is_final,
                                       .data = watched };
    return inspect_until_verdict(plan, NULL);
}

struct diagnosed_snapshot *watched_job_diagnose(struct watched_job *watched, bool is_asked, GError **error)
{
    const struct collect_options options = { COLLECT_QUEUES | (is_asked ? 0 : COLLECT_UNATTENDED), NULL,
                                             .reader = watched->reader };
    heartbeat_set_inspecting(true);
    struct diagnosed_snapshot *result = inspect_job(watched->live_job, options, error);
    heartbeat_set_inspecting(false);
    if (result)
        update_schedule(watched, result->snapshot);
    return result;
}

struct diagnosed_snapshot *watched_job_inspect_fully(struct watched_job *watched,
                                                     const struct diagnosed_snapshot *earlier)
{
    struct snapshot *snapshot =
        inspect_once(watched, &(struct collect_options){ .depth = COLLECT_ALL | COLLECT_CONNECTIONS },
                     earlier->snapshot, NULL);
    SCOPED(diagnosed_snapshot) *full = snapshot ? diagnosed_snapshot_new(snapshot) : NULL;
    return full && full->diagnosis->verdict == earlier->diagnosis->verdict ? g_steal_pointer(&full) : NULL;
}

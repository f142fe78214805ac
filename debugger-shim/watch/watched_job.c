#include "watch/watched_job.h"

#include "common/error.h"
#include "common/procfs.h"
#include "snapshot/compare.h"
#include "watch/deadlock_precheck.h"

/* A proof needs two looks, and more if the ranks seldom get a CPU. Once there is one, ranks that have just
 * joined the deadlock get only a little more time. */
#define BETWEEN_LOOKS_NS scaled_time(250 * MILLISECONDS)
enum { MOST_LOOKS = 12, MOST_LOOKS_WITH_A_PROOF = 4 };

struct watched_job *watched_job_new(struct live_job *live_job, uint64_t timeout_ns,
                                    struct reader_options reader, struct notifier *notifier,
                                    struct heartbeat *heartbeat)
{
    struct watched_job *watched = g_new(struct watched_job, 1);
    *watched = (struct watched_job){ .live_job = live_job,
                                     .schedule = schedule_new(timeout_ns),
                                     .notifier = notifier,
                                     .heartbeat = heartbeat,
                                     .reader = reader,
                                     .launcher_pid = live_job_get_job(live_job)->launcher_pid,
                                     .deadlocked = rankset_new() };
    heartbeat_take_suspension(heartbeat);
    notifier_begin_job(notifier);
    return watched;
}

void watched_job_free(struct watched_job *watched)
{
    live_job_free(watched->live_job);
    schedule_free(watched->schedule);
    g_clear_pointer(&watched->sample, snapshot_free);
    g_array_unref(watched->deadlocked);
    g_free(watched);
}

bool watched_job_may_get_ranks(const struct watched_job *watched)
{
    return watched_job_is_multinode(watched) && watched->launcher_pid &&
           watched->launcher_pid == live_job_get_job(watched->live_job)->launcher_pid &&
           !strchr("ZX", procfs_state(watched->launcher_pid));
}

bool watched_job_is_multinode(const struct watched_job *watched)
{
    return live_job_get_job(watched->live_job)->local_job || !live_job_get_job(watched->live_job)->pid;
}

static bool is_stopped(pid_t pid)
{
    return pid && g_ascii_toupper(procfs_state(pid)) == 'T';
}

/* A starter that is being debugged keeps the ranks at its gate, just before MPI_Init. */
static bool is_at_gate(pid_t starter, const struct snapshot *snapshot)
{
    bool before_init = false;
    FOR_EACH (const struct rank, rank, snapshot->ranks)
        before_init |= rank_process_record(rank) && rank_process_record(rank)->main_thread == 0;
    return starter && before_init && procfs_status(starter).tracer;
}

static bool is_held(const struct watched_job *watched, const struct snapshot *snapshot)
{
    FOR_EACH (const struct rank, rank, snapshot->ranks)
        FOR_EACH (const struct thread, thread, rank->threads)
            if (g_ascii_toupper(thread->state) == 'T')
                return true;
    const struct job *job = live_job_get_job(watched->live_job);
    return is_stopped(job->starter_pid) || is_stopped(job->launcher_pid) ||
           is_at_gate(job->starter_pid, snapshot);
}

static struct snapshot *take(struct watched_job *watched, enum collect_depth depth, const rankset *only,
                             GError **error)
{
    heartbeat_set_inspecting(watched->heartbeat, true);
    SCOPED(snapshot) *snapshot = live_job_inspect(
        watched->live_job, &(struct collect_options){ depth | COLLECT_UNATTENDED, only, watched->reader },
        error);
    heartbeat_set_inspecting(watched->heartbeat, false);
    if (!snapshot || live_job_get_job(watched->live_job)->launcher_pid == watched->launcher_pid)
        return g_steal_pointer(&snapshot);
    g_set_error(error, MPIWHY_ERROR, ERROR_GONE, "the job has ended, and another has begun");
    return NULL;
}

static void withdraw_if_disproved(struct watched_job *watched, bool moved)
{
    enum verdict standing = notifier_verdict(watched->notifier);
    if (standing == VERDICT_DEADLOCK ? !schedule_saw_progress(watched->schedule, watched->deadlocked)
                                     : !moved)
        return;
    g_array_set_size(watched->deadlocked, 0);
    notifier_store_report(watched->notifier, NULL);
    if (standing != VERDICT_RUNNING)
        notifier_report_resumed(watched->notifier);
}

static void feed(struct watched_job *watched, const struct snapshot *snapshot)
{
    watched->is_held = is_held(watched, snapshot);
    bool paused = heartbeat_take_suspension(watched->heartbeat) || watched->is_held;
    withdraw_if_disproved(
        watched, schedule_update(watched->schedule, snapshot, snapshot->time - watched->fed_at, paused));
    watched->fed_at = snapshot->time;
    notifier_set_status(
        watched->notifier,
        (struct job_status){ .size = snapshot_size(snapshot),
                             .quiet_ns = schedule_idle_ns(watched->schedule),
                             .is_held = watched->is_held,
                             .uses_mpi = schedule_uses_mpi(watched->schedule),
                             .has_seen_progress = schedule_has_seen_progress(watched->schedule) });
}

/* Of a rank that is slow at this moment, or of none for -1. */
static void catch_stack(struct watched_job *watched, int rank)
{
    if (rank < 0)
        return;
    g_autoptr(rankset) only = rankset_new();
    rankset_add(only, rank);
    SCOPED(snapshot) *snapshot = take(watched, COLLECT_STACKS, only, NULL);
    if (snapshot)
        notifier_feed_anomalies(watched->notifier, snapshot);
}

static void find_who_is_awaited(struct watched_job *watched)
{
    g_autoptr(rankset) waiting = notifier_wanted_records(watched->notifier);
    SCOPED(snapshot) *records = waiting->len > 0 ? take(watched, COLLECT_RECORD, waiting, NULL) : NULL;
    SCOPED(wait_state) *wait_state = records ? wait_state_new(records) : NULL;
    if (wait_state)
        notifier_feed_records(watched->notifier, wait_state);
}

struct snapshot *watched_job_check_progress(struct watched_job *watched, GError **error)
{
    struct snapshot *pulse = take(watched, COLLECT_PROGRESS, NULL, error);
    if (!pulse)
        return NULL;
    feed(watched, pulse);
    catch_stack(watched, notifier_feed_anomalies(watched->notifier, pulse));
    find_who_is_awaited(watched);
    return pulse;
}

static struct snapshot *look(struct watched_job *watched, enum collect_depth depth,
                             const struct snapshot *earlier, GError **error)
{
    struct snapshot *snapshot = take(watched, depth, NULL, error);
    if (!snapshot)
        return NULL;
    if (earlier)
        snapshot_compare(earlier, snapshot);
    feed(watched, snapshot);
    notifier_feed_anomalies(watched->notifier, snapshot);
    return snapshot;
}

void watched_job_sample(struct watched_job *watched)
{
    SCOPED(snapshot) *earlier = g_steal_pointer(&watched->sample);
    watched->sample = look(watched, COLLECT_QUEUES, earlier, NULL);
    if (!watched->sample)
        return;
    if (earlier && schedule_idle_ns(watched->schedule) > 0 &&
        notifier_verdict(watched->notifier) != VERDICT_DEADLOCK) {
        SCOPED(diagnosis) *diagnosis = diagnose(watched->sample);
        notifier_store_report(watched->notifier, diagnosis);
    }
    FOR_EACH (struct rank, rank, watched->sample->ranks)
        rank->progressed = false;
}

bool watched_job_may_be_deadlocked(struct watched_job *watched)
{
    g_autoptr(rankset) waiting = schedule_waiting_ranks(watched->schedule);
    SCOPED(snapshot) *records = take(watched, COLLECT_RECORD, waiting, NULL);
    return !records || deadlock_is_possible(records);
}

struct diagnosed_snapshot *watched_job_inspect(struct watched_job *watched, bool twice, GError **error)
{
    SCOPED(diagnosed_snapshot) *seen = NULL;
    enum collect_depth depth = COLLECT_QUEUES;
    for (int looks = 1;; looks++) {
        struct snapshot *snapshot = look(watched, depth, seen ? seen->snapshot : NULL, error);
        if (!snapshot)
            return NULL;
        g_clear_pointer(&seen, diagnosed_snapshot_free);
        seen = diagnosed_snapshot_new(snapshot);
        bool deepens = depth == COLLECT_QUEUES && seen->diagnosis->needs_library_queues;
        bool has_proof = seen->diagnosis->verdict == VERDICT_DEADLOCK;
        bool needs_second = looks == 1 && (twice || has_proof);
        bool ripens = seen->diagnosis->needs_more_time && !watched->is_held &&
                      looks < (has_proof ? MOST_LOOKS_WITH_A_PROOF : MOST_LOOKS);
        if (!deepens && !needs_second && !ripens)
            return g_steal_pointer(&seen);
        depth = deepens ? COLLECT_ALL : depth;
        g_usleep(BETWEEN_LOOKS_NS / 1000);
    }
}

struct diagnosed_snapshot *watched_job_diagnose(struct watched_job *watched, bool is_asked, GError **error)
{
    heartbeat_set_inspecting(watched->heartbeat, true);
    enum collect_depth depth = COLLECT_QUEUES | (is_asked ? 0 : COLLECT_UNATTENDED);
    struct diagnosed_snapshot *seen =
        inspect_job(watched->live_job, (struct collect_options){ depth, NULL, watched->reader }, error);
    heartbeat_set_inspecting(watched->heartbeat, false);
    if (seen)
        feed(watched, seen->snapshot);
    return seen;
}

struct diagnosed_snapshot *watched_job_inspect_fully(struct watched_job *watched,
                                                     const struct diagnosed_snapshot *seen)
{
    struct snapshot *snapshot = look(watched, COLLECT_ALL, seen->snapshot, NULL);
    SCOPED(diagnosed_snapshot) *deeper = snapshot ? diagnosed_snapshot_new(snapshot) : NULL;
    return deeper && deeper->diagnosis->verdict == seen->diagnosis->verdict ? g_steal_pointer(&deeper) : NULL;
}

#include "inspect/until_verdict.h"

#include "anomaly/detector.h"
#include "snapshot/compare.h"

enum { FIRST_PAUSE_US = 10000, LONGEST_PAUSE_US = 250000 };

/* A stall is this long without progress. The recorder can vouch for the time before our first look. */
#define QUIET_NS (2 * SECONDS)
#define SHORTEST_WATCH_NS (200 * MILLISECONDS)
#define LONGEST_WATCH_NS (6 * SECONDS)

struct diagnosed_snapshot *diagnosed_snapshot_new(struct snapshot *snapshot)
{
    struct diagnosed_snapshot *diagnosed_snapshot = g_new(struct diagnosed_snapshot, 1);
    *diagnosed_snapshot = (struct diagnosed_snapshot){ snapshot, diagnose(snapshot) };
    return diagnosed_snapshot;
}

void diagnosed_snapshot_free(struct diagnosed_snapshot *diagnosed_snapshot)
{
    g_clear_pointer(&diagnosed_snapshot->diagnosis, diagnosis_free);
    g_clear_pointer(&diagnosed_snapshot->snapshot, snapshot_free);
    g_free(diagnosed_snapshot);
}

static uint64_t quiet_time(const struct snapshot *snapshot)
{
    uint64_t quiet = UINT64_MAX;
    FOR_EACH (const struct rank, rank, snapshot->ranks) {
        if (rank_is_recorded(rank) && rank_process_record(rank)->progress_time > 0)
            quiet = MIN(quiet, rank->time - MIN(rank->time, rank_process_record(rank)->progress_time));
        else if (rank->presence == RANK_PRESENT && !rank_is_stopped(rank))
            quiet = 0;
    }
    return MAX(quiet, snapshot->observed_ns);
}

/* A look at a job that cannot move has nothing to wait for. */
static bool is_frozen(const struct snapshot *snapshot)
{
    FOR_EACH (const struct rank, rank, snapshot->ranks)
        if (rank->presence != RANK_PRESENT || !rank_is_stopped(rank))
            return false;
    return true;
}

static bool has_watched_enough(const struct snapshot *snapshot)
{
    return snapshot->observed_ns >= SHORTEST_WATCH_NS || is_frozen(snapshot);
}

static bool is_decided(const struct diagnosed_snapshot *result)
{
    if (result->diagnosis->needs_more_time)
        return result->snapshot->observed_ns >= LONGEST_WATCH_NS;
    if (result->diagnosis->verdict == VERDICT_RUNNING || result->diagnosis->verdict == VERDICT_DEADLOCK)
        return true;
    return has_watched_enough(result->snapshot) && quiet_time(result->snapshot) >= QUIET_NS;
}

/* Only a pulse reads the recorder's statistics. */
static void add_anomalies(struct live_job *live_job, struct collect_options options,
                          const struct diagnosed_snapshot *result)
{
    struct snapshot *look = result->snapshot;
    bool has_recorder = false;
    FOR_EACH (const struct rank, rank, look->ranks)
        has_recorder |= rank_process_record(rank) != NULL;
    options.depth = COLLECT_PROGRESS;
    SCOPED(snapshot) *pulse = has_recorder ? live_job_inspect(live_job, &options, NULL) : NULL;
    if (pulse)
        anomaly_detector_run_once(pulse, look, result->diagnosis->state);
}

struct diagnosed_snapshot *inspect_job(struct live_job *live_job, struct collect_options options,
                                       GError **error)
{
    struct diagnosed_snapshot *result = g_new0(struct diagnosed_snapshot, 1);
    for (gulong pause = FIRST_PAUSE_US;; pause = MIN(2 * pause, LONGEST_PAUSE_US)) {
        struct snapshot *latest = live_job_inspect(live_job, &options, error);
        if (!latest)
            break;
        bool may_decide = result->snapshot || is_frozen(latest);
        if (result->snapshot)
            snapshot_compare(result->snapshot, latest);
        g_clear_pointer(&result->diagnosis, diagnosis_free);
        g_clear_pointer(&result->snapshot, snapshot_free);
        *result = (struct diagnosed_snapshot){ latest, may_decide ? diagnose(latest) : NULL };
        /* A wait that lasts only a moment is not worth learning the library's layout for. */
        if (may_decide && collect_base_depth(options.depth) == COLLECT_QUEUES &&
            result->diagnosis->needs_library_queues) {
            if (has_watched_enough(latest))
                options.depth = COLLECT_ALL | (options.depth & COLLECT_UNATTENDED);
        } else if (may_decide && is_decided(result)) {
            add_anomalies(live_job, options, result);
            return result;
        }
        g_usleep(pause);
    }
    diagnosed_snapshot_free(result);
    return NULL;
}

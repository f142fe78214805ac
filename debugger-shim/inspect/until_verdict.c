#include "inspect/until_verdict.h"

#include "anomaly/detector.h"
#include "diagnose/long_loops.h"
#include "diagnose/long_waits.h"
#include "snapshot/compare.h"

/* A job counts as stalled after this long without progress. */
#define STALL_NS (2 * SECONDS)
#define MIN_OBSERVED_NS (200 * MILLISECONDS)
#define MAX_OBSERVED_NS (6 * SECONDS)

struct diagnosed_snapshot *diagnosed_snapshot_new(struct snapshot *snapshot)
{
    struct diagnosed_snapshot *result = g_new(struct diagnosed_snapshot, 1);
    *result = (struct diagnosed_snapshot){ snapshot, diagnose(snapshot) };
    return result;
}

void diagnosed_snapshot_free(struct diagnosed_snapshot *result)
{
    g_clear_pointer(&result->diagnosis, diagnosis_free);
    g_clear_pointer(&result->snapshot, snapshot_free);
    g_free(result);
}

/* Such a job cannot change, so a second inspection would show nothing new. */
static bool all_ranks_are_stopped(const struct snapshot *snapshot)
{
    FOR_EACH (const struct rank, rank, snapshot->ranks)
        if (rank->presence != RANK_PRESENT || !rank_is_stopped(rank))
            return false;
    return true;
}

static bool has_observed_enough(const struct snapshot *snapshot)
{
    return snapshot->observed_ns >= MIN_OBSERVED_NS || all_ranks_are_stopped(snapshot);
}

static bool may_wait_for_network(const struct diagnosed_snapshot *latest)
{
    return latest->diagnosis->findings->len > 0 && latest->diagnosis->verdict != VERDICT_DEADLOCK &&
           !all_ranks_are_stopped(latest->snapshot);
}

struct diagnosed_snapshot *inspect_until_verdict(struct inspect_plan plan, GError **error)
{
    struct diagnosed_snapshot *latest = g_new0(struct diagnosed_snapshot, 1);
    uint64_t pause_ns = plan.first_pause_ns;
    enum collect_depth connections = plan.waits_are_old ? COLLECT_CONNECTIONS : 0;
    for (int count = 1;; count++) {
        struct collect_options options = plan.options;
        options.depth |= count == 1 && !plan.waits_are_old ? COLLECT_BASELINE : 0;
        options.depth |= connections;
        uint64_t began_ns = g_get_monotonic_time() * 1000;
        struct snapshot *snapshot = plan.inspect(plan.data, &options, latest->snapshot, error);
        if (!snapshot) {
            diagnosed_snapshot_free(latest);
            return NULL;
        }
        g_clear_pointer(&latest->diagnosis, diagnosis_free);
        g_clear_pointer(&latest->snapshot, snapshot_free);
        latest->snapshot = snapshot;
        if (count > 1 || plan.waits_are_old || all_ranks_are_stopped(snapshot)) {
            latest->diagnosis = diagnose(snapshot);
            bool needs_more_depth = latest->diagnosis->needs_library_queues &&
                                    collect_base_depth(plan.options.depth) == COLLECT_QUEUES;
            bool needs_connections = !connections && may_wait_for_network(latest);
            connections |= needs_connections ? COLLECT_CONNECTIONS : 0;
            if (!needs_more_depth && !needs_connections && count >= plan.min_count &&
                plan.is_final(plan.data, latest, count))
                return latest;
            /* A wait that lasts only a moment is not worth learning the library's queue layout for. */
            if (needs_more_depth && (plan.waits_are_old || has_observed_enough(snapshot)))
                plan.options.depth = COLLECT_ALL | (plan.options.depth & COLLECT_UNATTENDED);
        }
        /* A baseline's own time counts towards the pause: the ranks have run for most of it. */
        uint64_t passed_ns = options.depth & COLLECT_BASELINE ? g_get_monotonic_time() * 1000 - began_ns : 0;
        g_usleep(minus_or_zero(pause_ns, passed_ns) / 1000);
        pause_ns = MIN(2 * pause_ns, plan.longest_pause_ns);
    }
}

static struct snapshot *inspect_and_compare(void *live_job, const struct collect_options *options,
                                            const struct snapshot *earlier, GError **error)
{
    struct snapshot *snapshot = live_job_inspect(live_job, options, error);
    if (snapshot && earlier)
        snapshot_compare(earlier, snapshot);
    return snapshot;
}

/* The recorder notes when a rank last made progress, so this can reach back before our first inspection. */
static uint64_t time_without_progress(const struct snapshot *snapshot)
{
    uint64_t idle_ns = snapshot->leftovers ? 0 : UINT64_MAX;
    FOR_EACH (const struct rank, rank, snapshot->ranks) {
        if (rank_is_recorded(rank) && rank_process_record(rank)->progress_time > 0)
            idle_ns = MIN(idle_ns, minus_or_zero(rank->time, rank_process_record(rank)->progress_time));
        else if (rank->presence == RANK_PRESENT && !rank_is_stopped(rank))
            idle_ns = 0;
    }
    return MAX(idle_ns, snapshot->observed_ns);
}

static bool is_final(G_GNUC_UNUSED void *data, const struct diagnosed_snapshot *latest,
                     G_GNUC_UNUSED int count)
{
    if (latest->diagnosis->needs_more_time)
        return latest->snapshot->observed_ns >= MAX_OBSERVED_NS;
    if (latest->diagnosis->verdict == VERDICT_RUNNING || latest->diagnosis->verdict == VERDICT_DEADLOCK)
        return true;
    return has_observed_enough(latest->snapshot) && time_without_progress(latest->snapshot) >= STALL_NS;
}

/* Someone who has asked can wait a moment longer, to learn of a rank that the others' progress would hide. */
static bool is_final_if_asked(void *data, const struct diagnosed_snapshot *latest, int count)
{
    return is_final(data, latest, count) && !(latest->diagnosis->verdict == VERDICT_RUNNING &&
                                              long_waits_need_samples(latest->diagnosis->state));
}

struct diagnosed_snapshot *inspect_job(struct live_job *live_job, struct collect_options options,
                                       GError **error)
{
    const struct inspect_plan plan = { .options = options,
                                       .first_pause_ns = 10 * MILLISECONDS,
                                       .longest_pause_ns = 250 * MILLISECONDS,
                                       .inspect = inspect_and_compare,
                                       .is_final =
                                           options.depth & COLLECT_UNATTENDED ? is_final : is_final_if_asked,
                                       .data = live_job };
    struct diagnosed_snapshot *result = inspect_until_verdict(plan, error);
    if (!result)
        return NULL;
    bool has_recorder = false;
    FOR_EACH (const struct rank, rank, result->snapshot->ranks)
        has_recorder |= rank_process_record(rank) != NULL;
    /* Anomalies and loops come from the recorder's timing statistics, which only a progress check reads. */
    options.depth = COLLECT_PROGRESS;
    SCOPED(snapshot) *progress_check = has_recorder ? live_job_inspect(live_job, &options, NULL) : NULL;
    if (progress_check)
        anomaly_detector_run_once(progress_check, result->snapshot, result->diagnosis->state);
    if (progress_check && result->diagnosis->verdict == VERDICT_RUNNING)
        long_loops_copy(progress_check, result->snapshot);
    return result;
}

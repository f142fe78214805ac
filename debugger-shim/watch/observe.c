#include "watch/observe.h"

#include "diagnose/proof.h"
#include "snapshot/compare.h"
#include "watch/anomalies.h"

enum { FIRST_PAUSE_US = 10000, LONGEST_PAUSE_US = 250000 };

/* A stall is this long without progress. The recorder can vouch for the time before our first look. */
#define QUIET_NS (2 * SECONDS)
#define SHORTEST_WATCH_NS (200 * MILLISECONDS)
#define LONGEST_WATCH_NS (SETTLING_NS + 3 * SECONDS)

struct observation *observation_new(struct snapshot *snapshot)
{
    struct observation *observation = g_new(struct observation, 1);
    *observation = (struct observation){ snapshot, diagnose(snapshot) };
    return observation;
}

void observation_free(struct observation *observation)
{
    g_clear_pointer(&observation->diagnosis, diagnosis_free);
    g_clear_pointer(&observation->snapshot, snapshot_free);
    g_free(observation);
}

static uint64_t quiet_time(const struct snapshot *snapshot)
{
    uint64_t quiet = UINT64_MAX;
    FOR_EACH (const struct rank, rank, snapshot->ranks) {
        if (rank_is_recorded(rank) && rank_process(rank)->progress_time > 0)
            quiet = MIN(quiet, rank->time - MIN(rank->time, rank_process(rank)->progress_time));
        else if (rank->presence == PRESENT && !rank_is_stopped(rank))
            quiet = 0;
    }
    return MAX(quiet, snapshot->watched_ns);
}

static bool is_decided(const struct observation *seen)
{
    uint64_t watched = seen->snapshot->watched_ns;
    if (seen->diagnosis->ripening)
        return watched >= LONGEST_WATCH_NS;
    if (seen->diagnosis->verdict == VERDICT_RUNNING || seen->diagnosis->verdict == VERDICT_DEADLOCK)
        return true;
    return watched >= SHORTEST_WATCH_NS && quiet_time(seen->snapshot) >= QUIET_NS;
}

/* Only a pulse reads the recorder's statistics. */
static void add_anomalies(struct survey *survey, struct collect_options options, struct snapshot *look)
{
    bool has_recorder = false;
    FOR_EACH (const struct rank, rank, look->ranks)
        has_recorder |= rank_process(rank) != NULL;
    options.depth = COLLECT_PULSE;
    SCOPED(snapshot) *pulse = has_recorder ? survey_look(survey, &options, NULL) : NULL;
    if (pulse)
        anomalies_attach_from_pulse(pulse, look);
}

struct observation *observe(struct survey *survey, struct collect_options options, GError **error)
{
    struct observation *seen = g_new0(struct observation, 1);
    seen->snapshot = survey_look(survey, &options, error);
    for (gulong pause = FIRST_PAUSE_US; seen->snapshot; pause = MIN(2 * pause, LONGEST_PAUSE_US)) {
        g_usleep(pause);
        struct snapshot *later = survey_look(survey, &options, error);
        if (!later)
            break;
        snapshot_compare(seen->snapshot, later);
        observation_free(seen);
        seen = observation_new(later);
        bool wants_library = options.depth == COLLECT_QUICKLY &&
                             seen->diagnosis->verdict != VERDICT_RUNNING &&
                             seen->diagnosis->scene->wants_library && later->watched_ns >= SHORTEST_WATCH_NS;
        if (wants_library) {
            options.depth = COLLECT_ALL;
        } else if (is_decided(seen)) {
            add_anomalies(survey, options, later);
            return seen;
        }
    }
    observation_free(seen);
    return NULL;
}

/* Inspects a live job repeatedly until there is a verdict. One snapshot is not enough, because it cannot show
 * whether the ranks make progress. */
#pragma once

#include "cluster/live_job.h"
#include "diagnose/diagnose.h"

struct diagnosed_snapshot {
    struct snapshot *snapshot;
    struct diagnosis *diagnosis;
};

/* Takes ownership of the snapshot. */
struct diagnosed_snapshot *diagnosed_snapshot_new(struct snapshot *snapshot);
void diagnosed_snapshot_free(struct diagnosed_snapshot *result);
DEFINE_SCOPED(diagnosed_snapshot)

struct inspect_plan {
    struct collect_options options; /* COLLECT_QUEUES becomes COLLECT_ALL if the diagnosis needs that */
    uint64_t first_pause_ns, longest_pause_ns; /* the pause between two inspections doubles each time */
    int min_count;
    bool waits_are_old; /* progress checks have already shown that the ranks have waited for a while */

    /* Takes a snapshot, and compares it with `earlier` unless that is NULL. */
    struct snapshot *(*inspect)(void *data, const struct collect_options *options,
                                const struct snapshot *earlier, GError **error);
    bool (*is_final)(void *data, const struct diagnosed_snapshot *latest, int count);
    void *data;
};

/* Returns the last snapshot, or NULL if an inspection failed. */
struct diagnosed_snapshot *inspect_until_verdict(struct inspect_plan plan, GError **error);

/* Does the same with the plan of `mpiwhy PID`, which knows nothing about the job yet. */
struct diagnosed_snapshot *inspect_job(struct live_job *live_job, struct collect_options options,
                                       GError **error);

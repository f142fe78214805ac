/* Looks at a live job as often as it takes to reach a verdict. */
#pragma once

#include "cluster/live_job.h"
#include "diagnose/diagnose.h"

struct diagnosed_snapshot {
    struct snapshot *snapshot; /* the last look */
    struct diagnosis *diagnosis;
};

/* COLLECT_QUEUES goes deeper by itself when the diagnosis calls for that. */
struct diagnosed_snapshot *inspect_job(struct live_job *live_job, struct collect_options options,
                                       GError **error);

/* Takes over the snapshot. */
struct diagnosed_snapshot *diagnosed_snapshot_new(struct snapshot *snapshot);
void diagnosed_snapshot_free(struct diagnosed_snapshot *diagnosed_snapshot);
DEFINE_SCOPED(diagnosed_snapshot)

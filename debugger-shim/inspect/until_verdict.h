/* Looks at a live job as often as it takes to reach a verdict. */
#pragma once

#include "cluster/live_job.h"
#include "diagnose/diagnose.h"

struct observation {
    struct snapshot *snapshot; /* the last look */
    struct diagnosis *diagnosis;
};

/* COLLECT_QUICKLY goes deeper by itself when the diagnosis calls for that. */
struct observation *observe(struct live_job *live_job, struct collect_options options, GError **error);

/* Takes over the snapshot. */
struct observation *observation_new(struct snapshot *snapshot);
void observation_free(struct observation *observation);
DEFINE_SCOPED(observation)

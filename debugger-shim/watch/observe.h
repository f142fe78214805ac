/* Looks at a live job as often as it takes to reach a verdict. */
#pragma once

#include "diagnose/diagnose.h"
#include "snapshot/collect.h"

struct observation {
    struct snapshot *snapshot; /* the last look */
    struct diagnosis *diagnosis;
};

struct observation *observe(const struct job *job, const struct reader_options *reader, GError **error);
void observation_free(struct observation *observation);
DEFINE_SCOPED(observation)

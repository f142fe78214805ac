/* From a snapshot to a verdict and its causes. No input or output happens here. */
#pragma once

#include "diagnose/finding.h"

enum verdict { VERDICT_RUNNING, VERDICT_STALLED, VERDICT_DEADLOCK, VERDICT_UNKNOWN };

struct diagnosis {
    enum verdict verdict;
    GArray *findings; /* of struct finding, root cause first */
    rankset *deadlocked;
    bool needs_more_time; /* a later look could prove more */
    bool needs_library_queues; /* the MPI library's own queues could prove more, or tell the cause better */
    struct wait_state *state;
};

/* The diagnosis refers to the snapshot. */
struct diagnosis *diagnose(const struct snapshot *snapshot);
void diagnosis_free(struct diagnosis *diagnosis);
DEFINE_SCOPED(diagnosis)

const char *verdict_name(enum verdict verdict);

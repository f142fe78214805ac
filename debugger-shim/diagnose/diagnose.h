/* Turns a snapshot into a verdict and its findings. Nothing in this directory does input or output. */
#pragma once

#include "diagnose/finding.h"

enum verdict { VERDICT_RUNNING, VERDICT_STALLED, VERDICT_DEADLOCK, VERDICT_UNKNOWN };

struct diagnosis {
    enum verdict verdict;
    GArray *findings; /* of struct finding, root cause first */
    rankset *deadlocked;
    bool needs_more_time; /* a later inspection could prove more */
    bool needs_library_queues; /* the MPI library's own queues could prove more, or name a better cause */
    struct wait_state *state;
};

/* The snapshot must outlive the diagnosis. */
struct diagnosis *diagnose(const struct snapshot *snapshot);
void diagnosis_free(struct diagnosis *diagnosis);
DEFINE_SCOPED(diagnosis)

const char *verdict_name(enum verdict verdict);

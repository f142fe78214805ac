/* Tells the rank that was late from those that waited for it, by which spans overlap and who was awaited. */
#pragma once

#include "anomaly/awaited_ranks.h"
#include "anomaly/intervals.h"

/* An outlier, and what the other ranks did meanwhile. */
struct incident {
    GPtrArray *overlapping; /* of struct interval: all that it accounts for */
    const struct interval *measured; /* whose durations the anomaly gives; NULL when nobody is to blame */
    pid_t tid; /* the thread of the anomaly's rank whose stack would explain it */
    struct anomaly anomaly;
};

/* Whether the span is an outlier that may lead an incident. */
bool attribution_is_suspect(const struct interval *interval);

/* Takes one pass over the spans and one over the ranks. */
struct incident attribution_explain(const struct interval *suspect, GArray *intervals,
                                    const struct snapshot *snapshot, const struct awaited_ranks *waits);
void incident_clear(struct incident *incident);

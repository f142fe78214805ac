/* Distinguishes the rank that was late from those that waited for it, by which intervals overlap and by which
 * ranks were awaited. */
#pragma once

#include "anomaly/awaited_ranks.h"
#include "anomaly/long_intervals.h"

/* An outlier, and what the other ranks did meanwhile. */
struct incident {
    GArray *overlapping; /* copies of each struct interval that this incident explains */
    const struct interval *measured; /* the anomaly gives its durations; NULL if no rank is to blame */
    pid_t tid; /* the culprit's thread, whose stack would explain the anomaly */
    struct anomaly anomaly;
};

/* Whether the interval is an outlier that deserves an incident. */
bool attribution_is_suspect(const struct interval *interval);

/* Clears `is_new` in the intervals that the incident explains. Takes linear time. */
struct incident attribution_explain(const struct interval *suspect, GArray *intervals,
                                    const struct snapshot *snapshot, const struct awaited_ranks *waits);
void incident_clear(struct incident *incident);

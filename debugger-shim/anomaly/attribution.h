/* Tells the rank that was late from those that waited for it, by which spans overlap and who was awaited. */
#pragma once

#include "anomaly/awaited_ranks.h"
#include "anomaly/intervals.h"

/* An outlier, and what the other ranks did meanwhile. */
struct incident {
    GPtrArray *company; /* of struct span: all that it accounts for */
    const struct span *measured; /* whose durations the anomaly gives; NULL when nobody is to blame */
    pid_t tid; /* the thread of the anomaly's rank whose stack would explain it */
    struct anomaly anomaly;
};

/* Whether the span is an outlier that may lead an incident. */
bool span_is_suspect(const struct span *span);

/* Takes one pass over the spans and one over the ranks. */
struct incident incident_of(const struct span *suspect, GArray *spans, const struct snapshot *snapshot,
                            const struct waits_seen *waits);
void incident_clear(struct incident *incident);

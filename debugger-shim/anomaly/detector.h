/* Finds what took far longer than usual in a job that has the recorder. It only reads the looks that it is
 * fed. docs/internals/anomaly-rules.md gives the rules. */
#pragma once

#include "snapshot/snapshot.h"

struct anomalies;
struct wait_state;

struct anomalies *anomalies_new(void);
void anomalies_free(struct anomalies *anomalies);
DEFINE_SCOPED(anomalies)

/* Takes every pulse and look of one job, in order. Gives an array of the struct anomaly to announce now. */
GArray *anomalies_feed(struct anomalies *anomalies, const struct snapshot *snapshot);

/* The same for those that were still given time to end, when no more looks will come. */
GArray *anomalies_finish(struct anomalies *anomalies);

/* A rank that is slow at this moment, or -1. A look at its stack should be fed next. */
int anomalies_wanted_stack(const struct anomalies *anomalies);

/* The ranks that are in an unusually long wait at this moment. Their records, if fed next, tell for whom. */
rankset *anomalies_wanted_records(const struct anomalies *anomalies);
void anomalies_feed_records(struct anomalies *anomalies, const struct wait_state *wait_state);

/* How many came too soon after others to be announced. They are kept like the rest. */
uint64_t anomalies_withheld(const struct anomalies *anomalies);

/* Puts the latest ones in the snapshot. */
void anomalies_attach(const struct anomalies *anomalies, struct snapshot *snapshot);

/* The same for a job that nobody has watched, from one pulse taken just after the look and its scene. */
void anomalies_attach_from_pulse(const struct snapshot *pulse, struct snapshot *look,
                                 const struct wait_state *wait_state);

/* Finds what took far longer than usual in a job that has the recorder. It only reads the looks that it is
 * fed. docs/internals/anomaly-rules.md gives the rules. */
#pragma once

#include "snapshot/snapshot.h"

struct anomaly_detector;
struct wait_state;

struct anomaly_detector *anomaly_detector_new(void);
void anomaly_detector_free(struct anomaly_detector *detector);
DEFINE_SCOPED(anomaly_detector)

/* Takes every pulse and look of one job, in order. Gives an array of the struct anomaly to announce now. */
GArray *anomaly_detector_feed(struct anomaly_detector *detector, const struct snapshot *snapshot);

/* The same for those that were still given time to end, when no more looks will come. */
GArray *anomaly_detector_finish(struct anomaly_detector *detector);

/* A rank that is slow at this moment, or -1. A look at its stack should be fed next. */
int anomaly_detector_wanted_stack(const struct anomaly_detector *detector);

/* The ranks that are in an unusually long wait at this moment. Their records, if fed next, tell for whom. */
rankset *anomaly_detector_wanted_records(const struct anomaly_detector *detector);
void anomaly_detector_feed_records(struct anomaly_detector *detector, const struct wait_state *wait_state);

/* How many came too soon after others to be announced. They are kept like the rest. */
uint64_t anomaly_detector_withheld(const struct anomaly_detector *detector);

/* Puts the latest ones in the snapshot. */
void anomaly_detector_attach(const struct anomaly_detector *detector, struct snapshot *snapshot);

/* The same for a job that nobody has watched, from one pulse taken just after the look and its scene. */
void anomaly_detector_run_once(const struct snapshot *progress_check, struct snapshot *snapshot,
                               const struct wait_state *wait_state);

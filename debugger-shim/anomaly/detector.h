/* Finds the MPI calls, and the compute intervals between them, that took far longer than usual in a job with
 * the recorder. It only reads the snapshots that it is fed. docs/internals/anomaly-rules.md has the rules. */
#pragma once

#include "snapshot/snapshot.h"

struct wait_state;

struct anomaly_detector *anomaly_detector_new(void);
void anomaly_detector_free(struct anomaly_detector *detector);
DEFINE_SCOPED(anomaly_detector)

/* Takes every snapshot of one job, in order. Returns an array of the struct anomaly to announce now. */
GArray *anomaly_detector_feed(struct anomaly_detector *detector, const struct snapshot *snapshot);

/* Returns the anomalies that were still being given time to end. Call it when no more snapshots will come. */
GArray *anomaly_detector_finish(struct anomaly_detector *detector);

/* Returns a rank that is slow right now, or -1. A snapshot with its stack should be fed next. */
int anomaly_detector_wanted_stack(const struct anomaly_detector *detector);

/* Returns the ranks that are in an unusually long wait right now. Their records show whom they wait for. */
rankset *anomaly_detector_wanted_records(const struct anomaly_detector *detector);
void anomaly_detector_feed_records(struct anomaly_detector *detector, const struct wait_state *wait_state);

/* Returns how many anomalies the rate limit kept from being announced. They are stored like the rest. */
uint64_t anomaly_detector_withheld(const struct anomaly_detector *detector);

/* Puts the latest anomalies in the snapshot. */
void anomaly_detector_attach(const struct anomaly_detector *detector, struct snapshot *snapshot);

/* Does the same for a job that was not watched, from one progress check made just after the snapshot. */
void anomaly_detector_run_once(const struct snapshot *progress_check, struct snapshot *snapshot,
                               const struct wait_state *wait_state);

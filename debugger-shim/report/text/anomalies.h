/* How an anomaly is told. The caller frees each text, which is not yet made printable. */
#pragma once

#include "report/options.h"

#include <jansson.h>

/* "gap", "late" or "call". */
const char *anomaly_kind_name(enum anomaly_kind kind);

/* "rank 2 took 1.5 s after MPI_Allreduce at step.c:12, where 1 ms is usual; ranks 0-1,3 waited". */
char *anomaly_sentence(const struct anomaly *anomaly);

/* "MPI_Isend at halo.c:8, MPI_Waitall at halo.c:9", oldest first. Empty when unknown, as is the next. */
char *anomaly_earlier_calls(const struct anomaly *anomaly);

/* "step.c:7 in work < step.c:13 in main", innermost first. */
char *anomaly_stack(const struct anomaly *anomaly);

/* "PREFIXanomaly: SENTENCE", and its provenance in lines below. */
void report_anomaly(const struct anomaly *anomaly, const char *prefix, const struct report_options *options);

/* A line for each of the snapshot's latest ones. A finding tells more of those that are ongoing. */
void report_anomaly_notes(const struct snapshot *snapshot, bool with_ongoing,
                          const struct report_options *options);

/* NULL when the snapshot has none. */
json_t *json_anomalies(const struct snapshot *snapshot);

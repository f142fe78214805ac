/* Describes anomalies, as text and as JSON. The caller frees each string, and escapes it for printing. */
#pragma once

#include "report/options.h"

#include <jansson.h>

/* "gap", "late" or "call". */
const char *anomaly_kind_name(enum anomaly_kind kind);

/* "rank 2 spent 1.5 s outside MPI after MPI_Allreduce at step.c:12, where 1.0 ms is usual". */
char *anomaly_sentence(const struct anomaly *anomaly);

/* "MPI_Isend at halo.c:8, MPI_Waitall at halo.c:9", oldest first. Empty when unknown, as is the next. */
char *anomaly_earlier_calls(const struct anomaly *anomaly);

/* "step.c:7 in work < step.c:13 in main", innermost first. */
char *anomaly_stack(const struct anomaly *anomaly);

/* Prints the lines below the sentence: the process, the stack and the neighbouring calls. */
void report_anomaly_details(const struct anomaly *anomaly, const struct report_options *options);

/* Prints a note for each of the latest anomalies. Leave out ongoing ones if a finding describes them. */
void report_anomaly_notes(const struct snapshot *snapshot, bool with_ongoing,
                          const struct report_options *options);

/* NULL when the snapshot has none. */
json_t *json_anomalies(const struct snapshot *snapshot);

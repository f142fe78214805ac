/* The reports that list things, each as text or as JSON. */
#pragma once

#include "common/rankset.h"
#include "mpir/launchers/job.h"
#include "snapshot/snapshot.h"

#include <stdio.h>

struct report_options {
    FILE *out;
    bool json;
    bool colour; /* in text */
    bool data;
    bool cost; /* of the look, which differs from run to run */
    bool all; /* MPI's own traffic, frames and threads too */
    const rankset *ranks; /* NULL for all */
};

static inline bool report_includes_rank(const struct report_options *options, int rank)
{
    return !options->ranks || rankset_has(options->ranks, rank);
}

void report_jobs(const GPtrArray *jobs, const struct report_options *options);
void report_ranks(const struct snapshot *snapshot, const struct report_options *options);
void report_queues(const struct snapshot *snapshot, const struct report_options *options);
void report_stacks(const struct snapshot *snapshot, const struct report_options *options);

/* The options that all reports share. */
#pragma once

#include "common/rankset.h"
#include "report/source_files.h"
#include "snapshot/snapshot.h"

#include <stdio.h>

struct report_options {
    FILE *out;
    bool json;
    bool colour; /* for text only */
    bool data;
    bool cost; /* show the cost of the inspection, which differs from run to run */
    bool all; /* also show MPI's own traffic, frames and threads */
    enum source_policy sources;
    const rankset *ranks; /* NULL for all */
};

static inline bool report_includes_rank(const struct report_options *options, int rank)
{
    return !options->ranks || rankset_has(options->ranks, rank);
}

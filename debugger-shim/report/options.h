/* The reports that list things, each as text or as JSON. */
#pragma once

#include "common/rankset.h"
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

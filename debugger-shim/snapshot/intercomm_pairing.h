/* Pairs the two ends of each intercommunicator that was made by a spawn, or by a connect and an accept. */
#pragma once

#include "snapshot/snapshot.h"

/* One end, as the root rank of its call recorded it. Only such a row has the time `opened`. */
struct intercomm_end {
    int rank;
    const struct record_context *row;
    const struct intercomm_end *other; /* NULL when unknown */
};

static inline bool context_spans_worlds(const struct record_context *row)
{
    return (row->flags & (CONTEXT_SPANS | CONTEXT_FOREIGN)) == CONTEXT_SPANS;
}

/* Returns whether these could be the two ends, in either order. Their times must be on the same clock. */
bool intercomm_ends_match(const struct record_context *a, const struct record_context *b);

/* Returns an array of struct intercomm_end. An end that matches several others is left unpaired. */
GArray *intercomm_pair_ends(const struct snapshot *snapshot);

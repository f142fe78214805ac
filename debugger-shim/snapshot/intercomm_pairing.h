/* Pairs the two ends of each spawn, and of each connect and accept. */
#pragma once

#include "snapshot/snapshot.h"

/* A root's row for its end of a bridge. */
struct intercomm_end {
    int rank;
    const struct record_context *row;
    const struct intercomm_end *other; /* NULL when unknown */
};

static inline bool is_intercomm_end(const struct record_context *row)
{
    return (row->flags & (CONTEXT_SPANS | CONTEXT_FOREIGN)) == CONTEXT_SPANS && row->opened;
}

/* Whether the two could be the ends of one bridge, in either order. Their times are on one clock. */
bool intercomm_ends_match(const struct record_context *a, const struct record_context *b);

/* Of struct intercomm_end. An end that could belong to several is left unpaired. */
GArray *intercomm_pair_ends(const struct snapshot *snapshot);

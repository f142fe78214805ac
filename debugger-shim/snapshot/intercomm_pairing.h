/* Pairs the two ends of each spawn, and of each connect and accept. */
#pragma once

#include "snapshot/snapshot.h"

/* A root's row for its end of a bridge. */
struct bridge_end {
    int rank;
    const struct record_context *row;
    const struct bridge_end *other; /* NULL when unknown */
};

static inline bool is_bridge_end(const struct record_context *row)
{
    return (row->flags & (CONTEXT_SPANS | CONTEXT_FOREIGN)) == CONTEXT_SPANS && row->opened;
}

/* Whether the two could be the ends of one bridge, in either order. Their times are on one clock. */
bool bridge_ends_fit(const struct record_context *a, const struct record_context *b);

/* Of struct bridge_end. An end that could belong to several is left unpaired. */
GArray *bridge_ends_pair(const struct snapshot *snapshot);

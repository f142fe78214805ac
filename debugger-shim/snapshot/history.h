/* The call paths of the collectives that one rank has entered on one context, in order.
 *
 * A path is an interned stack, so equal paths have one address in the whole snapshot. Its innermost frame is
 * the MPI call, which stack_mpi_call() returns. It is not `is_complete` if outer frames are missing. NULL is
 * a path that is unknown. Equal histories have one address too, but the same calls may be divided into
 * segments in different ways. */
#pragma once

#include "snapshot/snapshot.h"

/* A run of calls whose paths repeat `pattern` cyclically. */
struct history_segment {
    uint64_t first; /* the number of its first call, from 1, as in struct record_step */
    uint64_t calls; /* at least 1, and at least `period` */
    size_t period; /* the length of the pattern; 0 for calls that are forgotten */
    const struct stack *const *pattern;
};

struct history {
    uint64_t calls; /* equals the context's `steps` */
    size_t len;
    struct history_segment segments[];
};

/* A row of rank_queues.histories. The rows are sorted by context. */
struct context_history {
    int32_t context;
    const struct history *history;
};

/* Collects the segments of one history after another. */
struct history_builder;

struct history_builder *history_builder_new(void);
void history_builder_free(struct history_builder *builder);
DEFINE_SCOPED(history_builder)

/* Appends a segment, and joins it to the last if both are forgotten or neither repeats. A pattern that is
 * longer than `calls` is cut. Fails if the calls become too many to count. */
bool history_builder_add(struct history_builder *builder, const struct stack *const *pattern, size_t period,
                         uint64_t calls);

/* Returns the history, which the snapshot owns, and empties the builder. */
const struct history *history_builder_finish(struct history_builder *builder, struct snapshot *snapshot);

/* Both return NULL for a number that is out of range, and `history` may be NULL. */
const struct history_segment *history_find_segment(const struct history *history, uint64_t number);
const struct stack *history_path(const struct history *history, uint64_t number);

/* Returns NULL if the context has had no collective, or if its paths were not recorded. */
const struct history *rank_history(const struct rank *rank, int32_t context);

/* Returns the path of a collective among the recent calls, or NULL. All its repeats have that path. */
const struct stack *rank_past_call_path(const struct rank *rank, const struct record_past_call *past);

/* Rewrites what a DLL said about a rank, in that rank's own terms, into the snapshot's. */
#pragma once

#include "collect/symbolize.h"

struct world_span {
    int index;
    int first; /* where its ranks begin in the process table */
    int size;
};

/* Returns struct world_span, by index. */
GArray *world_spans_of(const struct snapshot *snapshot);

/* Also makes sure that every peer and member lies inside the process table. Strangers are left to
 * intercomm_join. */
void translate_queues(struct rank *rank, struct world_span world, struct symbolizer *symbolizer,
                      struct process *process);

/* For a live rank in a pid namespace of its own: gives its record the ids by which we know its threads. */
void translate_thread_ids(struct rank *rank);

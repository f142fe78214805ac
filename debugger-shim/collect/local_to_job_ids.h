/* A DLL reports peers as ranks of one world, ids that are unique only within that world, and raw addresses.
 * This translates them into the snapshot's indexes, ids and locations. */
#pragma once

#include "collect/symbolize.h"

struct world_span {
    int index;
    int first; /* where its ranks begin in the process table */
    int size;
};

/* Returns an array of struct world_span, by world. */
GArray *world_spans_of(const struct snapshot *snapshot);

/* Returns the world that MPI has put the rank in, and marks the rank if that is not the launcher's. */
struct world_span translate_find_world(struct rank *rank, struct world_span launched,
                                       struct process *process);

/* This also ensures that every peer and member lies inside the process table. Unresolved peers are left for
 * intercomm_records_join(). */
void translate_queues(struct rank *rank, struct world_span world, struct symbolizer *symbolizer,
                      struct process *process);

/* For a live rank in its own pid namespace, translates the record's thread ids into those of our
 * namespace. */
void translate_thread_ids(struct rank *rank);

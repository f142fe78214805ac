/* Finds the call with MPI_PROC_NULL that a rank made in place of the send or receive that another awaits.
 *
 * Correct programs make such calls at every edge of a grid, often with the tag of their real messages. The
 * other ranks' calls from the same line tell the two apart. They show the offsets, from a rank to its peer,
 * that the line serves. A call with MPI_PROC_NULL is an ordinary one if it can stand for an offset other than
 * that of the rank that waits. */
#pragma once

#include "diagnose/wait_state.h"

/* One send or receive of a rank. */
struct transfer {
    int kind; /* OPERATION_SEND or OPERATION_RECEIVE */
    uint64_t comm_id;
    int peer; /* RECORD_NONE for MPI_PROC_NULL */
    int tag;
    const char *call;
    uint64_t site;
};

struct null_peers *null_peers_new(const struct wait_state *state);
void null_peers_free(struct null_peers *null_peers);
DEFINE_SCOPED(null_peers)

/* `dep` is a blocked send or receive, and `rank` is one that it awaits. */
bool null_peers_find(struct null_peers *null_peers, const struct dependency *dep, int rank,
                     struct transfer *ret);

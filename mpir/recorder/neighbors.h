/* Asks MPI for a rank's neighbours in the topology of a communicator. */
#pragma once

#include "mpir/recorder/abi.h"

enum { MAX_NEIGHBORS = 64 };

/* Local ranks, in the order of a neighbourhood collective's arguments. They may be MPI_PROC_NULL. */
struct neighbors {
    int count;
    int ranks[MAX_NEIGHBORS];
};

/* The communicator must be valid. Fails if it has no topology, or if the rank has too many neighbours. */
bool neighbors_find(word comm, int rank, struct neighbors *sources_ret, struct neighbors *destinations_ret);

/* The counts that a rank gave to a collective whose counts vary by peer, such as MPI_Alltoallv. These are the
 * rows of RECORD_COUNTS and the two tables after it.
 *
 * Each call is described by what the rank sends to each peer and expects from each. A peer is named by the
 * distance from the sender up to the receiver, in local ranks, modulo record_counts_period(). So both ends of
 * a pair use the same number, and ranks that list only their nearest peers list the same pairs. What a rank
 * sends to itself is left out. */
#pragma once

#include <stdint.h>

enum record_counts_flag {
    COUNTS_TYPES_VARY = 1 << 0, /* each peer has a datatype of its own */
};

/* The counts of the steps `first`, `first` + `stride`, and so on up to `last`. */
struct record_counts {
    int32_t context;
    uint32_t flags;
    uint64_t first, last, stride;
    int32_t first_run, send_runs, receive_runs; /* those for sends come first */
    int32_t sends_listed, receives_listed; /* the runs leave out no distance below this */
    int32_t first_sums, sums_count; /* RECORD_COUNT_GROUPS rows, or none if the runs must do */
    const char *call;
    uint64_t site;
};

/* `length` distances in a row that have the same count and datatype. Peers without data have no run. */
struct record_count_run {
    int32_t distance, length;
    int64_t count, bytes;
    const char *type; /* NULL if it has no name */
};

/* Sums over one group of pairs, modulo 2^64. A sender adds its size, and a receiver subtracts its own. So the
 * members' sums cancel if they agree, and if one pair of the group disagrees, what is left describes it. */
struct record_count_sums {
    uint64_t bytes, squares, senders, receivers, hashes;
};

enum { RECORD_COUNT_GROUPS = 4 };

static inline int32_t record_counts_period(int32_t size, int32_t remote_size)
{
    return size > remote_size ? size : remote_size;
}

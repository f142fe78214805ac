/* Compares the counts that the members gave to one collective whose counts vary by peer. mqd/counts.h
 * describes what each member has recorded. The time is linear in the members. */
#pragma once

#include "diagnose/collectives.h"

/* What one end of a pair gave. */
struct pair_end {
    int rank;
    int64_t bytes;
    int64_t count; /* 0 if only the size is known */
    const char *type;
    uint64_t site;
};

struct count_mismatch {
    uint64_t seq;
    const char *call;
    rankset *ranks; /* all that are in a pair that disagrees; empty if no pair can be named */
    struct pair_end sender, receiver; /* the pair that best explains the hang */
    int common_rank; /* the one rank that is in all the pairs, if they have more than two; else RECORD_NONE */
    bool leaves_one_waiting; /* one end has no data for the other, and that other is still in the call */
};

/* Compares step `seq` of the collective's context. Returns NULL if no disagreement shows. */
struct count_mismatch *counts_compare(struct wait_state *state, const struct dependency *dep, uint64_t seq);
void count_mismatch_free(struct count_mismatch *mismatch);

/* Returns the rank's counts for that step, or NULL. */
const struct record_counts *counts_of_step(const struct rank *rank, uint64_t comm_id, uint64_t seq);

enum { MAX_COUNTS_OF_A_RANK = 64 };

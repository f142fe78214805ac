/* A simulated job of any size, with a planted fault, as the agents of its nodes would send it.
 *
 * The ranks form a periodic grid. In each round they exchange halos with four neighbours, then reduce over
 * their row, their column and the world. */
#pragma once

#include "snapshot/snapshot.h"

#define HALO_PROGRAM "/home/heat"

enum { HALO_RANKS_A_NODE = 64 };

enum halo_fault {
    HALO_WRONG_TAG, /* the culprit's halo goes east under the wrong tag */
    HALO_SKIPPED_REDUCTION, /* it leaves out its row's reduction */
    HALO_BUSY_RANK, /* it never comes back from its own code */
};

struct halo_job {
    int width, height; /* 3 at least */
    enum halo_fault fault;
};

static inline int halo_size(const struct halo_job *job)
{
    return job->width * job->height;
}

static inline int halo_nodes(const struct halo_job *job)
{
    return (halo_size(job) + HALO_RANKS_A_NODE - 1) / HALO_RANKS_A_NODE;
}

static inline pid_t halo_pid(int rank)
{
    return 4000 + rank % HALO_RANKS_A_NODE;
}

int halo_culprit(const struct halo_job *job);

/* The process table, with every rank unread. */
struct snapshot *halo_table(const struct halo_job *job);

/* One node's part. `scratch` is a halo_table() that serves for nothing else. */
GBytes *halo_part(const struct halo_job *job, int node, struct snapshot *scratch);

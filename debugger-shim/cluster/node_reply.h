/* A branch, as its node tells of it. */
#pragma once

#include "mpir/launchers/local_job.h"
#include "mpir/launchers/rank_search.h"

#define REPLY_WORLD_TYPE "(ayaybbiiia(iiii))"
#define LOCAL_JOB_TYPE "(ibbbiayaya(aybbaay)aaya" REPLY_WORLD_TYPE ")"

struct node_reply {
    pid_t launcher_pid; /* 0 unless it runs on that node */
    bool has_recorder, is_exhaustive, in_node_count;
    int node_count;
    const char *allocation, *allocated_nodes;
    GArray *other_nodes;
    GPtrArray *worlds; /* of struct world. Each lists only the ranks that are on the node */
};

/* Floating. */
GVariant *node_reply_encode(const struct local_job *local_job);

/* NULL for one whose numbers are out of bounds. */
struct node_reply *node_reply_decode(GVariant *encoded);
void node_reply_free(struct node_reply *reply);

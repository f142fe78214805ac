/* A branch, as its node tells of it. */
#pragma once

#include "mpir/launchers/local_job.h"
#include "mpir/launchers/rank_search.h"

#define REPLY_WORLD_TYPE "(ayayaybbiiia(iiii))"
#define LOCAL_JOB_TYPE "(ibbbiayaya(aybbaay)aaya" REPLY_WORLD_TYPE ")"

struct reply_rank {
    gint32 world_rank, pid, has_mpi;
    gint32 executable; /* an index into the account's */
};

/* Texts are interned. */
struct reply_world {
    const char *id; /* alike on all nodes */
    int duplicate_index; /* how many worlds before it on this node have its id, as those without names can */
    struct rank_env env; /* but for `rank` and `local_size` */
    bool is_countable; /* a rank that no node has can be taken for absent */
    const struct reply_rank *ranks;
    size_t rank_count;
};

struct node_reply {
    pid_t launcher_pid; /* 0 unless it runs on that node */
    bool has_recorder, is_exhaustive, in_node_count;
    int node_count;
    const char *allocation, *allocated_nodes;
    GArray *remote_hosts;
    GPtrArray *executables;
    GArray *worlds; /* of struct reply_world */
    GVariant *source;
};

/* Floating. */
GVariant *node_reply_encode(const struct local_job *local_job);

/* NULL for one whose numbers are out of bounds. */
struct node_reply *node_reply_decode(GVariant *encoded);
void node_reply_free(struct node_reply *reply);

/* Interned. */
const char *node_reply_world_id(const struct rank_env *seat);

/* The `duplicate_index` of a branch's world. */
int node_reply_duplicate_index(const struct local_job *local_job, guint world);

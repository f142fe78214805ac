/* The format of an agent's reply. Whatever the request, it says which machine has replied and which part of
 * the job runs there. */
#pragma once

#include "mpir/launchers/local_job.h"
#include "mpir/launchers/world.h"

/* These follow the structs in their order. A rank is its world_rank, pid, has_mpi, and the index of its
 * executable in the list that precedes the worlds. */
#define REPLY_WORLD_TYPE "(ayaybbiiia(iiii))"
#define REPLY_JOB_TYPE "(ibbbiayaya(ayaybb)aaya" REPLY_WORLD_TYPE ")"
#define REPLY_TYPE "(say" REPLY_JOB_TYPE "v)"

struct node_reply {
    const char *machine_id, *host_name; /* interned */
    struct local_job *job; /* its worlds list only that node's ranks, and it has no key or launcher */
    GVariant *result; /* see enum agent_method */
};

/* `result` is floating, or NULL for none. */
GBytes *node_reply_encode(const char *machine_id, const char *host_name, const struct local_job *job,
                          GVariant *result);

/* Returns NULL for a reply whose numbers are out of bounds. */
struct node_reply *node_reply_parse(GBytes *message);
void node_reply_free(struct node_reply *reply);
DEFINE_SCOPED(node_reply)

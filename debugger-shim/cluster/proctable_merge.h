/* Merges the nodes' replies into one process table, and decides which missing ranks have exited. It does no
 * input or output. */
#pragma once

#include "cluster/node_reply.h"

/* For each world of the process table, in order: its world_id_key(), its duplicate_index, its number and its
 * size. The key is empty for a world that no node may fill in. */
#define WORLD_TABLE_TYPE "a(ayiii)"

/* It remembers between merges on which node each rank was last seen. */
struct proctable_merger {
    const char *first_world_name;
    GHashTable *worlds; /* by key and duplicate_index */
    GVariant *world_table; /* from the last merge; NULL before the first */
};

/* Unless `first_world_name` is NULL, it selects one of the jobs under a persistent launcher. */
struct proctable_merger *proctable_merger_new(const char *first_world_name);
void proctable_merger_free(struct proctable_merger *merger);
DEFINE_SCOPED(proctable_merger)

/* Replaces the job's ranks, which may leave it with none. `nodes` is an array of struct node. The ranks of
 * `local`, which may be NULL, become RANK_PRESENT, and those of other nodes RANK_ELSEWHERE. */
bool proctable_merge(struct proctable_merger *merger, const GPtrArray *nodes, const struct node *local,
                     struct job *job, GError **error);

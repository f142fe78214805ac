/* Merges the nodes' parts of an inspection into one snapshot. `nodes` is an array of struct node. */
#pragma once

#include "cluster/node_reply.h"
#include "snapshot/snapshot.h"

/* Returns the job's process table with every rank unread, and with the unreachable nodes marked. */
struct snapshot *snapshot_merge_unread(const GPtrArray *nodes, const struct job *job);

/* Also moves the parts out of the nodes' replies into it. A node whose part is invalid becomes unreachable.
 * The caller must still call collect_finish(). */
struct snapshot *snapshot_merge_parts(const GPtrArray *nodes, const struct job *job);

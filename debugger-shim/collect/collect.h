/* One look at the ranks on this machine, or at their cores. */
#pragma once

#include "collect/rank_cache.h"
#include "common/rankset.h"
#include "snapshot/snapshot.h"

enum collect_depth {
    COLLECT_STACKS, /* and a recorder's record, which names the calls */
    COLLECT_QUEUES, /* queues too, but learns a layout only for a rank that has no recorder */
    COLLECT_ALL,
    COLLECT_PROGRESS, /* stops no rank: only the threads' states and a recorder's small tables. No stacks */
    COLLECT_RECORD, /* a pulse with the whole record, which is sound for a rank that stays in one call */

    /* Or it with one of the above when nobody asked for the inspection. Only threads that are known to wait
     * in MPI are then stopped, and a stack that would need another stop is left out. */
    COLLECT_UNATTENDED = 1 << 8,
};

static inline enum collect_depth collect_base_depth(enum collect_depth depth)
{
    return depth & ~COLLECT_UNATTENDED;
}

static inline bool collect_is_progress_check(enum collect_depth depth)
{
    return collect_base_depth(depth) == COLLECT_PROGRESS || collect_base_depth(depth) == COLLECT_RECORD;
}

struct collect_options {
    enum collect_depth depth;
    const rankset *only; /* NULL for all */
    struct reader_options reader;
};

/* The process table alone, with every rank unread. It touches no process. */
struct snapshot *collect_proctable(const struct job *job);

/* Reads the ranks that are RANK_PRESENT. The collector may serve many looks at one job. */
struct snapshot *collect(const struct job *job, struct rank_cache *rank_cache,
                         const struct collect_options *options);

/* The same, for a table that has only some of a job's ranks. Their peers are numbered by `worlds`, the whole
 * job's array of struct world_span, so the snapshot is good only for wire_encode(). */
struct snapshot *collect_subset(const struct job *subset, const GArray *worlds, struct rank_cache *rank_cache,
                                const struct collect_options *options);

/* Settles what takes the ranks of every node to tell. Call it once, when they are all in their seats. */
void collect_finish(struct snapshot *snapshot);

/* The one look that the ranks' cores allow. `paths` ends at NULL. */
struct snapshot *collect_cores(char *const *paths, const struct collect_options *options, GError **error);

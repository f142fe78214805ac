/* Inspects the ranks on this machine, or their cores, and returns a snapshot. */
#pragma once

#include "collect/rank_cache.h"
#include "common/rankset.h"
#include "snapshot/snapshot.h"

enum collect_depth {
    COLLECT_STACKS, /* stacks, and the recorder's tables, which name the calls */
    COLLECT_QUEUES, /* also the queues, but learns a layout only for a rank without the recorder */
    COLLECT_ALL,
    COLLECT_PROGRESS, /* a progress check: thread states and the recorder's small tables, with no stop */
    COLLECT_RECORD, /* the same with all its tables, which are valid for a rank that stays in one call */

    /* A flag to add when no user asked for the inspection. Only threads that are known to wait in MPI are
     * then stopped, and a stack that would need any other stop is left out. */
    COLLECT_UNATTENDED = 1 << 8,
    /* A flag for a snapshot that serves only to be compared with a later one. It gets no errors and no
     * variables, except for ranks that are stopped, of which there may be no later snapshot. */
    COLLECT_BASELINE = 1 << 9,
    /* A flag to read the TCP connections too, which is slow and matters only to a job that has stalled. */
    COLLECT_CONNECTIONS = 1 << 12,
};

static inline enum collect_depth collect_base_depth(enum collect_depth depth)
{
    return depth & ~(COLLECT_CONNECTIONS | COLLECT_UNATTENDED | COLLECT_BASELINE);
}

static inline bool collect_is_progress_check(enum collect_depth depth)
{
    return collect_base_depth(depth) == COLLECT_PROGRESS || collect_base_depth(depth) == COLLECT_RECORD;
}

struct collect_options {
    enum collect_depth depth;
    const rankset *only; /* NULL for all */
    struct reader_options reader;
    const char *const
        *variables; /* the names of those to read besides the scalars; ends with NULL, or is NULL */
};

/* Returns a snapshot of the process table alone, with every rank unread. It touches no process. */
struct snapshot *collect_proctable(const struct job *job);

/* Reads the ranks that are RANK_PRESENT. One cache may serve many inspections of a job. `worlds` is NULL
 * unless the table has only some of a job's ranks. Then it is the entire job's array of struct world_span, by
 * which the peers are numbered, and the snapshot is fit only for wire_encode(). */
struct snapshot *collect(const struct job *job, const GArray *worlds, struct rank_cache *rank_cache,
                         const struct collect_options *options);

/* Does the steps that need the ranks of every node. Call it once, when all are merged and in MPI's order. */
void collect_finish(struct snapshot *snapshot);

/* Reads a snapshot from the ranks' cores. `paths` ends with NULL. */
struct snapshot *collect_cores(char *const *paths, const struct collect_options *options, GError **error);

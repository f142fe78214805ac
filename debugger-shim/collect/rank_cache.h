/* Keeps binaries, processes and their queue readers open from one inspection to the next. */
#pragma once

#include "common/procfs.h"
#include "common/rankset.h"
#include "mpir/launchers/job.h"
#include "mqs_host/queue_reader.h"

struct rank_cache;

struct rank_cache *rank_cache_new(void);
void rank_cache_free(struct rank_cache *rank_cache);
DEFINE_SCOPED(rank_cache)

/* Empties the cache if a binary has been overwritten. Call it at the start of each inspection. */
void rank_cache_refresh(struct rank_cache *rank_cache);

/* The result is valid until the next rank_cache_refresh(). */
struct binary_cache *rank_cache_binaries(struct rank_cache *rank_cache);

struct cached_rank {
    struct process *process;
    struct queue_reader *reader; /* NULL until an inspection needs one */
    /* For a progress check during an inspection, which would make `reader` drop what it has prefetched. */
    struct queue_reader *progress_reader;
    struct process_status status; /* as of the latest rank_cache_open */
    struct rank_id id;
    bool is_stale; /* its mappings may be out of date */
    bool used;
};

/* Returns the rank's process, with the program and libraries that it has now. The cache owns it. Fails as
 * process_open() does, and with ERROR_GONE if a cached rank's pid now belongs to another process. */
struct cached_rank *rank_cache_open(struct rank_cache *rank_cache, const struct job_rank *listed,
                                    GError **error);

/* The kernel is slow to list a process's mappings. So until this is freed, other threads read those of the
 * job's present ranks that the cache lacks. Open these ranks in order. `only` is NULL for all. */
struct read_ahead *read_ahead_new(struct rank_cache *rank_cache, const struct job *job, const rankset *only);
void read_ahead_free(struct read_ahead *ahead);
DEFINE_SCOPED(read_ahead)

/* Closes the ranks that have not been opened since the last call. */
void rank_cache_close_unused(struct rank_cache *rank_cache);

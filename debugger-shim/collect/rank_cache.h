/* Keeps binaries, ranks and their readers open from one look to the next. */
#pragma once

#include "common/procfs.h"
#include "mpir/launchers/job.h"
#include "mqs_host/queue_reader.h"

struct rank_cache;

struct rank_cache *rank_cache_new(void);
void rank_cache_free(struct rank_cache *rank_cache);
DEFINE_SCOPED(rank_cache)

/* Starts afresh if a binary has been written over. Call it before opening a round of ranks. */
void rank_cache_refresh(struct rank_cache *rank_cache);

/* It lasts until the next rank_cache_refresh. */
struct binary_cache *rank_cache_binaries(struct rank_cache *rank_cache);

struct cached_rank {
    struct process *process;
    struct queue_reader *reader; /* NULL until a look needs one */
    struct queue_reader
        *progress_reader; /* for a pulse within a look, which would drop what the other has read ahead */
    struct process_status status; /* as of the latest rank_cache_open */
    struct rank_id id;
    bool is_stale; /* its mappings may be out of date */
    bool used;
};

/* The rank's process, with the program and the libraries that it has now. The collector owns it. Fails as
 * process_open does, and with ERROR_GONE when a kept rank's pid has passed to another process. */
struct cached_rank *rank_cache_open(struct rank_cache *rank_cache, const struct job_rank *listed,
                                    GError **error);

/* Closes the ranks that were not asked for since the last call. */
void rank_cache_close_unused(struct rank_cache *rank_cache);

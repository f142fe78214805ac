/* Keeps binaries, ranks and their readers open from one look to the next. */
#pragma once

#include "common/procfs.h"
#include "mpir/launchers/job.h"
#include "mqs_host/queue_reader.h"

struct collector;

struct collector *collector_new(void);
void collector_free(struct collector *collector);
DEFINE_SCOPED(collector)

/* Starts afresh if a binary has been written over. Call it before opening a round of ranks. */
void collector_refresh(struct collector *collector);

/* It lasts until the next collector_refresh. */
struct binary_cache *collector_cache(struct collector *collector);

struct open_rank {
    struct process *process;
    struct queue_reader *reader; /* NULL until a look needs one */
    struct queue_reader
        *pulse_reader; /* for a pulse within a look, which would drop what the other has read ahead */
    struct process_status status; /* as of the latest collector_open */
    struct rank_id id;
    bool in_doubt; /* its mappings may be out of date */
    bool used;
};

/* The rank's process, with the program and the libraries that it has now. The collector owns it. Fails as
 * process_open does, and with ERROR_GONE when a kept rank's pid has passed to another process. */
struct open_rank *collector_open(struct collector *collector, const struct job_rank *listed, GError **error);

/* Closes the ranks that were not asked for since the last call. */
void collector_sweep(struct collector *collector);

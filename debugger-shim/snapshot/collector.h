/* Keeps binaries, ranks and their readers open from one look to the next. */
#pragma once

#include "host/reader.h"
#include "snapshot/snapshot.h"
#include "target/procfs.h"

struct collector;

struct collector *collector_new(void);
void collector_free(struct collector *collector);
DEFINE_SCOPED(collector)

struct binary_cache *collector_cache(struct collector *collector);

struct open_rank {
    struct process *process;
    struct queue_reader *reader; /* NULL until a look needs one */
    int world, world_rank;
    uint64_t library_kb; /* as in struct process_status, when it was opened */
    bool used;
};

/* The rank's process, with the program and the libraries that it has now. The collector owns it. Fails as
 * process_open does, and with ERROR_GONE when a kept rank's pid has passed to another process. */
struct open_rank *collector_open(struct collector *collector, const struct rank *listed,
                                 const struct process_status *status, GError **error);

/* Closes the ranks that were not asked for since the last call. */
void collector_sweep(struct collector *collector);

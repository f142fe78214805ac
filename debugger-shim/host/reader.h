/* Reads one rank's queues through a message-queue DLL, as any debugger would. */
#pragma once

#include "snapshot/queues.h"
#include "target/process.h"

struct reader_options {
    const char *dll; /* the user's choice of DLL, or NULL */
    bool trust; /* load a DLL that the rank names even when another user owns the rank or the file */
    size_t data_bytes; /* how much of each message's contents to copy; 0 for none */
};

struct queue_reader;

/* Picks and loads the DLL, and does the slow symbol and type lookups, so call it before holding the rank.
 * Never fails: a reader that cannot work gives unknown queues, with the reason. */
struct queue_reader *queue_reader_new(struct process *process, int world_rank,
                                      const struct reader_options *options);
void queue_reader_free(struct queue_reader *reader);

/* Fills a cleared `ret` from the rank's memory as it is now. May be called again for a later look. */
void queue_reader_read(struct queue_reader *reader, struct rank_queues *ret);

/* Replaces the record with its small tables alone, from a rank that may be running. */
void queue_reader_read_pulse(struct queue_reader *reader, struct rank_queues *ret);

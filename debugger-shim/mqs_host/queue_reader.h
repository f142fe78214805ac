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

/* Never fails: a reader that cannot work gives unknown queues, with the reason. It can serve many
 * inspections. */
struct queue_reader *queue_reader_new(struct process *process, int world_rank);
void queue_reader_free(struct queue_reader *reader);
DEFINE_SCOPED(queue_reader)

/* Picks the DLL and does the slow lookups for an inspection, so call it before stopping the rank. */
void queue_reader_prepare(struct queue_reader *reader, const struct reader_options *options, bool may_learn);

/* These fill a cleared `ret`. The first needs the rank to be stopped, and the second does the rest. */
void queue_reader_copy(struct queue_reader *reader, struct rank_queues *ret);
void queue_reader_finish(struct queue_reader *reader, struct rank_queues *ret);

/* Replaces the record, from a rank that may be running. Without `all_tables`, it reads only the small tables
 * of a progress check. */
void queue_reader_read_record(struct queue_reader *reader, bool all_tables, struct rank_queues *ret);

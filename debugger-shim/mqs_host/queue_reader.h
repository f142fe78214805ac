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

/* Never fails: a reader that cannot work gives unknown queues, with the reason. It may serve many looks. */
struct queue_reader *queue_reader_new(struct process *process, int world_rank);
void queue_reader_free(struct queue_reader *reader);
DEFINE_SCOPED(queue_reader)

/* Picks the DLL and does the slow lookups for a look, so call it before holding the rank. */
void queue_reader_prepare(struct queue_reader *reader, const struct reader_options *options, bool may_learn);

/* These fill a cleared `ret`. The first does all that needs the rank's memory, and the second the rest. */
void queue_reader_copy(struct queue_reader *reader, struct rank_queues *ret);
void queue_reader_finish(struct queue_reader *reader, struct rank_queues *ret);

/* Replaces the record, from a rank that may be running: the `whole` of it, or its small tables alone. */
void queue_reader_read_record(struct queue_reader *reader, bool all_tables, struct rank_queues *ret);

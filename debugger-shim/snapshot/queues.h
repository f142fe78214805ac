/* The queues, communicators and record that a message-queue DLL reports for one rank. Strings are
 * interned. */
#pragma once

#include "mqd/mqsx.h"
#include "snapshot/recorder_table.h"

#include <glib.h>
#include <stdbool.h>

enum { QUEUE_CLASSES = mqs_unexpected_messages + 1 };

struct queue_entry {
    uint64_t comm_id;
    const char *comm_name;
    int peer; /* a world rank, or RECORD_ANY */
    int tag; /* or RECORD_ANY */
    int64_t bytes;
    mqs_status status;
    uint32_t sources; /* of enum mqsx_source */
    uint32_t flags; /* of enum mqsx_entry_flag */
    const char *call;
    uint64_t site;
    GBytes *data; /* the first bytes of the contents, when asked for and read */
    const char *data_unread_reason; /* why they were asked for but could not be read */
};

struct queue {
    GArray *entries; /* of struct queue_entry, in matching order per communicator; NULL when unknown */
    const char *unread_reason; /* why it is unknown or partial; NULL when it is complete */
};

struct queue_comm {
    uint64_t id;
    const char *name;
    int local_rank;
    int size;
    GArray *members; /* of struct record_run; NULL when unknown, and when the record has the group */
};

struct rank_queues {
    struct queue of[QUEUE_CLASSES]; /* by mqs_op_class; MPI's internal traffic is included */
    uint64_t receive_sequences; /* the sum of the library's numbers for the pending receives */
    GArray *comms; /* of struct queue_comm; NULL when unknown */
    struct recorder_table *record[RECORD_TABLE_COUNT]; /* rows of mqd/record.h; all NULL without a record */
    struct recorder_table *histories; /* see snapshot/history.h; may be NULL */
    const char *record_unread_reason; /* why a recorder that is present could not be read */
};

/* Each returns an empty array that frees what its elements own. */
GArray *queue_entries_new(void);
GArray *queue_comms_new(void);
GArray *record_table_new(enum record_table table);

/* Marks all three queues unknown. */
void rank_queues_set_unknown(struct rank_queues *queues, const char *reason);
void rank_queues_clear(struct rank_queues *queues);

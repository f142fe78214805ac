/* A listing assembles what a DLL lists into queues. It takes a stream of flat items, which can cross a
 * pipe. */
#pragma once

#include "mqs_host/message_contents.h"
#include "snapshot/queues.h"
#include "target/process.h"

enum queue_builder_item_kind {
    ITEM_COMM,
    ITEM_MEMBERS, /* of the latest communicator */
    ITEM_ENTRY, /* likewise */
    ITEM_CLASS, /* closes a class of queue */
    ITEM_END,
};

struct item_entry {
    int peer;
    int tag;
    int64_t bytes;
    int status;
    struct mqsx_entry detail;
};

struct item_class {
    int listed;
    char unread_reason[500]; /* empty when the queue is complete */
};

struct queue_builder_item {
    enum queue_builder_item_kind kind;
    int op_class;
    union {
        mqs_communicator comm;
        struct record_run members;
        struct item_entry entry;
        struct item_class class;
        int has_all_comms;
    };
};

typedef void item_sink(struct queue_builder_item *item, void *context);

/* Sends the items that stand for a DLL which could list nothing. */
void queue_builder_send_failure(const char *why, item_sink *sink, void *context);

struct queue_builder {
    struct process *process;
    struct message_contents *contents; /* NULL when none are wanted */
    bool copies_contents; /* contents are copied as entries arrive, since the rank is still stopped */
    struct rank_queues *queues;
    bool closed[QUEUE_CLASSES];
    bool ended;
    bool damaged; /* an item was invalid or out of order */
};

struct queue_builder queue_builder_begin(struct process *process, struct message_contents *contents,
                                         struct rank_queues *ret);

/* An item_sink for a struct queue_builder. It validates all of an item except the pointer to its call's name.
 */
void queue_builder_add(struct queue_builder_item *item, void *builder);

/* Drops whatever was listed, and marks the queues as unknown. */
void queue_builder_fail(struct queue_builder *builder, const char *why);

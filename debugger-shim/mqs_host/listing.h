/* What a DLL lists, as a stream of flat items that can also cross a pipe, and its assembly into queues. */
#pragma once

#include "mqs_host/message_contents.h"
#include "snapshot/queues.h"
#include "target/process.h"

enum listing_item_kind {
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
    char unread_reason[500]; /* empty when the queue is whole */
};

struct listing_item {
    enum listing_item_kind kind;
    int op_class;
    union {
        mqs_communicator comm;
        struct record_run members;
        struct item_entry entry;
        struct item_class class;
        int has_all_comms;
    };
};

typedef void item_sink(struct listing_item *item, void *context);

/* The items for a DLL that could list nothing. */
void listing_send_failure(const char *why, item_sink *sink, void *context);

struct listing {
    struct process *process;
    struct message_contents *contents; /* NULL when none are wanted */
    bool copies_contents; /* as entries come, because the rank is still stopped */
    struct rank_queues *queues;
    bool closed[QUEUE_CLASSES];
    bool ended;
    bool damaged; /* items came that make no sense */
};

struct listing listing_begin(struct process *process, struct message_contents *contents,
                             struct rank_queues *ret);

/* An item_sink for a struct listing. It checks all of an item but the pointer to its call's name. */
void listing_add(struct listing_item *item, void *listing);

/* Drops whatever was listed. */
void listing_fail(struct listing *listing, const char *why);

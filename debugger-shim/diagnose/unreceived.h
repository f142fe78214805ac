/* The messages that were sent and not yet received, from the ledgers and from the libraries' queues. */
#pragma once

#include "diagnose/context_index.h"

/* All such messages with one sender, receiver, context and tag. MPI matches them in the order sent. */
struct envelope {
    uint64_t comm_id;
    int from, to, tag;
    uint64_t count;
    bool counted; /* by the ledger, so `count` includes those in flight and those matched */
    const struct record_send *last_send; /* or NULL */
    const struct queue_entry *arrived; /* the last of them in the library's unexpected queue, or NULL */
    uint64_t arrived_count;
    guint first_arrival; /* for unreceived_arrival() */

    /* From matching. */
    uint64_t taken; /* by receives that are posted */
    bool is_ambiguous; /* wildcards may have taken others than we assumed */
    bool taken_by_any_source;
    const struct record_operation *taker; /* the last receive that could have taken one */
    bool takers_differ; /* from each other, in the peer or tag that they ask for */
};

struct unreceived;

struct unreceived *unreceived_new(const struct snapshot *snapshot, struct context_index *index);
void unreceived_free(struct unreceived *unreceived);
DEFINE_SCOPED(unreceived)

/* Of struct envelope, sorted by context, sender and tag. May be NULL. */
GArray *unreceived_incoming(const struct unreceived *unreceived, int rank);

/* The envelopes of one context, or of one sender in it. */
struct envelope *unreceived_range(const struct unreceived *unreceived, int to, uint64_t comm_id, int from,
                                  size_t *count_ret);
struct envelope *unreceived_find(const struct unreceived *unreceived, int to, uint64_t comm_id, int from,
                                 int tag);

/* The nth of an envelope's messages in the library's unexpected queue, the oldest being 0. */
const struct queue_entry *unreceived_arrival(const struct unreceived *unreceived,
                                             const struct envelope *envelope, uint64_t nth);

enum coverage {
    LISTED_ALL,
    LISTED_ALL_BUT_GONE, /* a sender that exited took its ledger with it */
    LISTED_SOME,
};

/* Whether the inbox has every message of a channel. `context` is the row of `viewer`, which is one of the two
 * ends; `from` may be RECORD_ANY. */
enum coverage unreceived_coverage(const struct unreceived *unreceived, int viewer,
                                  const struct record_context *context, int from, int to);

/* It is the program's, and its peer and tag were read. */
static inline bool entry_has_envelope(const struct queue_entry *entry)
{
    return !(entry->flags & (MQSX_INTERNAL | MQSX_PEER_UNREAD | MQSX_TAG_UNREAD));
}

static inline uint64_t envelope_unmatched(const struct envelope *envelope)
{
    return envelope->count - envelope->taken;
}

/* The size of its latest message, or -1. */
static inline int64_t envelope_bytes(const struct envelope *envelope)
{
    if (envelope->last_send)
        return envelope->last_send->bytes;
    return envelope->arrived && !(envelope->arrived->flags & MQSX_BYTES_UNREAD) ? envelope->arrived->bytes
                                                                                : -1;
}

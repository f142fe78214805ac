/* Finds the messages that were sent and not yet received. It compares the recorder's message counts at the
 * two ends of each channel (a context, a sender and a receiver), and adds what MPI's queues list. */
#pragma once

#include "diagnose/context_index.h"

/* All such messages with one sender, receiver, context and tag. MPI matches them in the order of sending. */
struct envelope {
    uint64_t comm_id;
    int from, to, tag;
    uint64_t count;
    bool counted; /* by the recorder, so `count` includes messages in flight and matched ones */
    const struct record_send *last_send; /* or NULL */
    const struct queue_entry *arrived; /* the last of them in the library's unexpected queue, or NULL */
    uint64_t arrived_count;
    guint first_arrival; /* for unreceived_arrival() */

    /* matching_new() fills in the rest. */
    uint64_t taken; /* how many of them posted receives have matched */
    bool is_ambiguous; /* `taken` is a guess, because a wildcard receive had a choice of envelopes */
    bool taken_by_any_source;
    const struct record_operation *last_receive; /* the last that could have taken one */
    bool receives_differ; /* those that could have taken one ask for different peers or tags */
};

struct unreceived *unreceived_new(const struct snapshot *snapshot, struct context_index *index);
void unreceived_free(struct unreceived *unreceived);
DEFINE_SCOPED(unreceived)

/* The envelopes addressed to a rank, sorted by context, sender and tag. May be NULL. */
GArray *unreceived_incoming(const struct unreceived *unreceived, int rank);

/* Those of them on one context, from one sender or from RECORD_ANY. */
struct envelope *unreceived_range(const struct unreceived *unreceived, int to, uint64_t comm_id, int from,
                                  size_t *count_ret);
struct envelope *unreceived_find(const struct unreceived *unreceived, int to, uint64_t comm_id, int from,
                                 int tag);

/* The nth of an envelope's messages in the library's unexpected queue. The oldest is number 0. */
const struct queue_entry *unreceived_arrival(const struct unreceived *unreceived,
                                             const struct envelope *envelope, uint64_t nth);

enum coverage {
    LISTED_ALL,
    LISTED_ALL_BUT_GONE, /* a sender has exited without leaving its message counts */
    LISTED_SOME,
};

/* Whether the envelopes cover every unreceived message of a channel. `context` is the row of `owner`, which
 * is one of the two ends. `from` may be RECORD_ANY. */
enum coverage unreceived_coverage(const struct unreceived *unreceived, int owner,
                                  const struct record_context *context, int from, int to);

/* Whether the entry is one of the program's own messages, and its peer and tag were read. */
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

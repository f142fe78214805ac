/* The recorder's journal lists the latest sends, receives and waits, which its tables do not show yet.
 *
 * A call that is in the recorder's call cache only adds an entry here. The recorder flushes the entries into
 * its tables in bulk, and the DLL replays them on its copy of the tables. The thread's row, the progress
 * count and the statistics are always up to date. */
#pragma once

#include "mqd/record.h"

#include <stdbool.h>

enum { JOURNAL_ENTRIES = 512 };

/* Entries are numbered from 1, in the order of their calls. */
struct journal_entry {
    struct operation *habit; /* the cached call's model, OPERATION_OPAQUE for a wait; read by this name */
    int32_t tag;
    int32_t count;
    uint32_t waiter; /* the number of the entry that waits for it (its own if it blocks), or 0 */
    uint32_t position; /* its index in its waiter's array; for a wait, its first request's number */
    uint64_t buffer;
    uint64_t request; /* stale until a nonblocking call returns */

    /* The DLL reads nothing below. */
    struct operation *operation; /* what a pending message has become in the tables */
};

struct journal {
    uint32_t begun;
    uint32_t returned; /* one less while the last call is inside MPI */
    uint64_t finished_request, finished_request_mask; /* the handles of operations that completed at once */
    struct journal_entry *entries;
};

static inline bool journal_has_ended(const struct journal *journal, const struct journal_entry *entry)
{
    return entry->waiter != 0 && entry->waiter <= journal->returned;
}

static inline bool journal_is_awaited(const struct journal *journal, const struct journal_entry *entry)
{
    return entry->waiter > journal->returned && entry->waiter == journal->begun;
}

/* Turns the row of the entry's model into that of its message. */
static inline void journal_describe(const struct journal_entry *entry, int64_t type_bytes,
                                    uint32_t type_flags, struct record_operation *row)
{
    row->tag = entry->tag;
    row->bytes = (int64_t)((uint64_t)type_bytes * entry->count);
    row->flags = entry->count > 0 ? type_flags : 0;
    row->buffer = entry->buffer;
}

/* Returns the flags that a pending message has beyond its model's, once its call has returned. */
static inline uint32_t journal_flags(const struct journal *journal, const struct journal_entry *entry)
{
    bool is_done = (entry->request & journal->finished_request_mask) == journal->finished_request;
    return is_done ? OPERATION_DONE : 0;
}

/* Counts `times` equal sends in their channel, and in `last`, which becomes the row for their envelope. The
 * send gets the sequence number and the ordinal of the last of them. */
static inline void journal_count_sends(struct record_channel *channel, struct record_send *last,
                                       struct record_operation *send, uint32_t times)
{
    if (last->tag != send->tag || last->context != send->context || last->peer != send->peer)
        *last = (struct record_send){ .context = send->context,
                                      .peer = send->peer,
                                      .tag = send->tag,
                                      .first_sequence = channel->sent.count + 1 };
    record_sums_add(&channel->sent, send->tag, times);
    last->alike = (last->site == send->site && last->bytes == send->bytes ? last->alike : 0) + times;
    last->flags = send->flags;
    last->bytes = send->bytes;
    last->call = send->call;
    last->site = send->site;
    send->sequence = last->sequence = channel->sent.count;
    send->ordinal = last->count += times;
}

static inline bool journal_is_same_call(const struct record_past_call *a, const struct record_past_call *b)
{
    return a->site == b->site && a->call == b->call && a->tag == b->tag && a->context == b->context &&
           a->peer == b->peer && a->send_peer == b->send_peer && a->send_tag == b->send_tag;
}

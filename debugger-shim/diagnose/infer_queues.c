#include "diagnose/infer_queues.h"

#include "diagnose/match.h"

/* Message counts come from a rank's memory and cannot be trusted, so the listing is bounded. Each rank may
 * list a few messages, and the rest count against one limit for the whole job. */
enum { ALWAYS_LISTED = 64, MAX_LISTED = 1 << 20 };

struct filler {
    struct snapshot *snapshot;
    struct context_index *index;
    struct unreceived *unreceived;
    size_t listed;
};

/* `sent_later` is how many messages with this envelope were sent after this one. */
static void add_send_details(struct queue_entry *entry, const struct envelope *envelope, uint64_t sent_later)
{
    entry->sources |= MQSX_FROM_LEDGER;
    const struct record_send *send = envelope->last_send;
    if (!send || sent_later >= send->alike)
        return;
    entry->call = send->call;
    entry->site = send->site;
    if ((entry->flags & MQSX_BYTES_UNREAD) && send->bytes >= 0) {
        entry->bytes = send->bytes;
        entry->flags &= ~MQSX_BYTES_UNREAD;
    }
}

static const char *why_counts_are_incomplete(const struct filler *filler, int i)
{
    FOR_EACH (const struct envelope, envelope, unreceived_incoming(filler->unreceived, i))
        if (envelope->is_ambiguous)
            return "the ledger cannot tell which messages the wildcard receives have taken";
    FOR_EACH (const struct record_context, context,
              snapshot_rank(filler->snapshot, i)->queues.record[RECORD_CONTEXTS])
        if (context->kind == CONTEXT_COMMUNICATOR && !(context->flags & CONTEXT_FREED) &&
            unreceived_coverage(filler->unreceived, i, context, RECORD_ANY, i) != LISTED_ALL)
            return "the library's queue cannot be read, and the senders' ledgers do not tell every message";
    return NULL;
}

static int earliest_first(const void *left, const void *right)
{
    const struct envelope *a = *(struct envelope *const *)left, *b = *(struct envelope *const *)right;
    uint64_t a_sequence = a->last_send ? a->last_send->sequence : 0,
             b_sequence = b->last_send ? b->last_send->sequence : 0;
    if (a->comm_id != b->comm_id || a->from != b->from)
        return a < b ? -1 : 1;
    return (a_sequence > b_sequence) - (a_sequence < b_sequence);
}

/* Adds the messages that the library does not list, because they are in flight or because it cannot be read.
 * Freed communicators are left out, as it may list their messages under another name. */
static void add_unlisted(struct filler *filler, int i, struct queue *queue, bool library_was_read)
{
    g_autoptr(GPtrArray) envelopes = g_ptr_array_new();
    FOR_EACH (struct envelope, envelope, unreceived_incoming(filler->unreceived, i))
        if (envelope->counted && !envelope->is_ambiguous && envelope_unmatched(envelope) > 0)
            g_ptr_array_add(envelopes, envelope);
    g_ptr_array_sort(envelopes, earliest_first);
    FOR_EACH_PTR (struct envelope, envelope, envelopes) {
        const struct queue_comm *comm = index_listed_comm(filler->index, i, envelope->comm_id);
        const struct record_context *context = index_context(filler->index, i, envelope->comm_id);
        if (library_was_read && context && (context->flags & CONTEXT_FREED))
            continue;
        for (uint64_t left = envelope_unmatched(envelope); comm && left > 0; left--) {
            if (queue->entries->len >= ALWAYS_LISTED && ++filler->listed > MAX_LISTED) {
                queue->unread_reason = "there are too many messages to list";
                return;
            }
            struct queue_entry entry = { envelope->comm_id, comm->name, envelope->from, envelope->tag,
                                         .flags = MQSX_BYTES_UNREAD };
            add_send_details(&entry, envelope, left - 1);
            g_array_append_val(queue->entries, entry);
        }
    }
}

static void fill_rank(struct filler *filler, int i)
{
    struct queue *queue = &snapshot_rank(filler->snapshot, i)->queues.of[mqs_unexpected_messages];
    bool library_was_read = queue->entries;
    if (!library_was_read) {
        const char *reason = why_counts_are_incomplete(filler, i);
        if (reason && !unreceived_incoming(filler->unreceived, i))
            return;
        *queue = (struct queue){ queue_entries_new(), reason };
    }
    FOR_EACH (struct queue_entry, entry, queue->entries) {
        struct envelope *envelope =
            entry_has_envelope(entry)
                ? unreceived_find(filler->unreceived, i, entry->comm_id, entry->peer, entry->tag)
                : NULL;
        if (envelope && envelope->counted) {
            envelope->taken += envelope_unmatched(envelope) > 0;
            add_send_details(entry, envelope, envelope_unmatched(envelope));
        }
    }
    add_unlisted(filler, i, queue, library_was_read);
}

void infer_queues_from_counts(struct snapshot *snapshot)
{
    SCOPED(context_index) *index = context_index_new(snapshot);
    SCOPED(unreceived) *unreceived = unreceived_new(snapshot, index);
    matching_free(matching_new(snapshot, index, unreceived)); /* It fills in the envelopes' `taken`. */
    struct filler filler = { snapshot, index, unreceived, 0 };
    for (int rank = 0; rank < snapshot_size(snapshot); rank++)
        if (rank_is_recorded(snapshot_rank(snapshot, rank)))
            fill_rank(&filler, rank);
}

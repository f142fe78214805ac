#include "diagnose/fill_queues.h"

#include "diagnose/match.h"

/* The ledger's counts are a rank's claim, so a listing made from them needs a bound. Past its first few, each
 * rank draws on one for the whole job. */
enum { ALWAYS_LISTED = 64, MAX_LISTED = 1 << 20 };

struct reconciling {
    struct snapshot *snapshot;
    struct job_index *index;
    struct mail *mail;
    size_t listed;
};

/* `later` is how many messages with this envelope were sent after this one. */
static void credit_sender(struct queue_entry *entry, const struct envelope *envelope, uint64_t later)
{
    entry->sources |= MQSX_FROM_LEDGER;
    const struct record_send *send = envelope->last_send;
    if (!send || later >= send->alike)
        return;
    entry->call = send->call;
    entry->site = send->site;
    if ((entry->flags & MQSX_BYTES_UNREAD) && send->bytes >= 0) {
        entry->bytes = send->bytes;
        entry->flags &= ~MQSX_BYTES_UNREAD;
    }
}

static const char *ledger_gap(const struct reconciling *work, int i)
{
    FOR_EACH (const struct envelope, envelope, mail_inbox(work->mail, i))
        if (envelope->contested)
            return "the ledger cannot tell which messages the wildcard receives have taken";
    FOR_EACH (const struct record_context, context,
              snapshot_rank(work->snapshot, i)->queues.record[RECORD_CONTEXTS])
        if (context->kind == CONTEXT_COMMUNICATOR && !(context->flags & CONTEXT_FREED) &&
            mail_certainty(work->mail, i, context, RECORD_ANY, i) != LISTED_ALL)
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

/* Lists the messages that the library has not, because they are in flight or because it cannot be read. What
 * it holds for a freed communicator it may list under another name. */
static void add_unlisted(struct reconciling *work, int i, struct queue *queue, bool library_was_read)
{
    g_autoptr(GPtrArray) envelopes = g_ptr_array_new();
    FOR_EACH (struct envelope, envelope, mail_inbox(work->mail, i))
        if (envelope->counted && !envelope->contested && envelope_unmatched(envelope) > 0)
            g_ptr_array_add(envelopes, envelope);
    g_ptr_array_sort(envelopes, earliest_first);
    for (guint n = 0; n < envelopes->len; n++) {
        struct envelope *envelope = envelopes->pdata[n];
        const struct queue_comm *comm = index_listed_comm(work->index, i, envelope->comm_id);
        const struct record_context *context = index_context(work->index, i, envelope->comm_id);
        if (library_was_read && context && (context->flags & CONTEXT_FREED))
            continue;
        for (uint64_t left = envelope_unmatched(envelope); comm && left > 0; left--) {
            if (queue->entries->len >= ALWAYS_LISTED && ++work->listed > MAX_LISTED) {
                queue->unread_reason = "there are too many messages to list";
                return;
            }
            struct queue_entry entry = { envelope->comm_id, comm->name, envelope->from, envelope->tag,
                                         .flags = MQSX_BYTES_UNREAD };
            credit_sender(&entry, envelope, left - 1);
            g_array_append_val(queue->entries, entry);
        }
    }
}

static void reconcile_rank(struct reconciling *work, int i)
{
    struct queue *queue = &snapshot_rank(work->snapshot, i)->queues.of[mqs_unexpected_messages];
    bool library_was_read = queue->entries;
    if (!library_was_read) {
        const char *gap = ledger_gap(work, i);
        if (gap && !mail_inbox(work->mail, i))
            return;
        *queue = (struct queue){ queue_entries_new(), gap };
    }
    FOR_EACH (struct queue_entry, entry, queue->entries) {
        struct envelope *envelope = entry_has_envelope(entry)
                                        ? mail_find(work->mail, i, entry->comm_id, entry->peer, entry->tag)
                                        : NULL;
        if (envelope && envelope->counted) {
            envelope->taken += envelope_unmatched(envelope) > 0;
            credit_sender(entry, envelope, envelope_unmatched(envelope));
        }
    }
    add_unlisted(work, i, queue, library_was_read);
}

void reconcile_queues(struct snapshot *snapshot)
{
    SCOPED(job_index) *index = job_index_new(snapshot);
    SCOPED(mail) *mail = mail_new(snapshot, index);
    matching_free(matching_new(snapshot, index, mail));
    struct reconciling work = { snapshot, index, mail, 0 };
    for (int rank = 0; rank < snapshot_size(snapshot); rank++)
        if (rank_is_recorded(snapshot_rank(snapshot, rank)))
            reconcile_rank(&work, rank);
}

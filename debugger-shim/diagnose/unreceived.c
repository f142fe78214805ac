#include "diagnose/unreceived.h"

#include "common/hash3.h"
#include "diagnose/decode_counts.h"

#include <string.h>

enum { MAX_GUESSES_PER_TAG = 64 };

struct mail {
    const struct snapshot *snapshot;
    struct job_index *index;
    GArray **inboxes;
    GPtrArray *arrivals; /* of struct queue_entry; each envelope's lie together */
    GHashTable *murky; /* by id, receiver and sender; RECORD_ANY stands for every receiver, or some sender */
};

/* Where to look for the tags of a channel's unreceived messages. */
enum { GUESS_ARRIVED, GUESS_PENDING, GUESS_RECENT, GUESS_LISTS };

struct guesses {
    GArray *lists[GUESS_LISTS];
};

static void free_guesses(void *data)
{
    struct guesses *guesses = data;
    for (int list = 0; list < GUESS_LISTS; list++)
        g_clear_pointer(&guesses->lists[list], g_array_unref);
    g_free(guesses);
}

static void add_guess(GHashTable *wanted, uint64_t id, int from, int to, int list, int32_t tag)
{
    struct guesses *guesses = hash3_get(wanted, id, from, to);
    if (!guesses || tag < 0)
        return;
    if (!guesses->lists[list])
        guesses->lists[list] = g_array_new(FALSE, FALSE, sizeof(int32_t));
    g_array_append_val(guesses->lists[list], tag);
}

static bool is_readable_message(const struct queue_entry *entry)
{
    return entry_has_envelope(entry) && entry->peer >= 0;
}

static int newest_first(const void *left, const void *right)
{
    const struct record_send *a = left, *b = right;
    return (a->sequence < b->sequence) - (a->sequence > b->sequence);
}

static void gather_guesses(const struct snapshot *snapshot, int i, GHashTable *wanted)
{
    const struct rank *rank = snapshot_rank(snapshot, i);
    FOR_EACH (const struct queue_entry, entry, rank->queues.of[mqs_unexpected_messages].entries)
        if (is_readable_message(entry))
            add_guess(wanted, entry->comm_id, entry->peer, i, GUESS_ARRIVED, entry->tag);
    FOR_EACH (const struct record_operation, operation, rank->queues.record[RECORD_OPERATIONS]) {
        const struct record_context *context = rank_context(rank, operation->context);
        if (context && operation->kind == OPERATION_SEND)
            add_guess(wanted, context->id, i, operation->peer, GUESS_PENDING, operation->tag);
        if (context && operation->kind == OPERATION_RECEIVE)
            add_guess(wanted, context->id, operation->peer, i, GUESS_ARRIVED, operation->tag);
    }
    const struct record_rows *unsorted = rank->queues.record[RECORD_SENDS];
    if (!unsorted)
        return;
    g_autoptr(GArray) sends =
        g_array_append_vals(record_table_new(RECORD_SENDS), unsorted->data, unsorted->len);
    g_array_sort(sends, newest_first);
    FOR_EACH (const struct record_send, send, sends)
        for (uint64_t n = 0; n < MIN(send->count, MAX_GUESSES_PER_TAG); n++)
            add_guess(wanted, rank_context(rank, send->context)->id, i, send->peer, GUESS_RECENT, send->tag);
}

static void add_envelope(struct mail *mail, struct envelope envelope)
{
    if (!mail->inboxes[envelope.to])
        mail->inboxes[envelope.to] = g_array_new(FALSE, FALSE, sizeof envelope);
    g_array_append_val(mail->inboxes[envelope.to], envelope);
}

static void mark_murky(struct mail *mail, uint64_t id, int from, int to)
{
    hash3_set(mail->murky, id, to, from, mail);
    hash3_set(mail->murky, id, to, RECORD_ANY, mail);
}

struct link {
    uint64_t id;
    int from, to;
    struct record_sums sent, received;
};

static bool decode(struct mail *mail, const struct link *link, const struct guesses *guesses)
{
    g_autoptr(GArray) tags =
        ledger_decode(link->sent, link->received, guesses ? guesses->lists : NULL, guesses ? GUESS_LISTS : 0);
    FOR_EACH (const struct tag_count, found, tags)
        add_envelope(mail, (struct envelope){ link->id, link->from, link->to, found->tag, found->count,
                                              .counted = true });
    return tags != NULL;
}

static bool has_ledger(const struct mail *mail, int rank, const struct record_context *context)
{
    enum standing standing = index_standing(mail->index, rank, context);
    return standing == STANDING_KNOWN || standing == STANDING_UNTOUCHED;
}

/* Each channel is compared from its sending end, which is enough unless only the receiver has a row. */
static void compare_channel(struct mail *mail, int i, const struct record_channel *channel, GArray *hard)
{
    const struct record_context *context = rank_context(snapshot_rank(mail->snapshot, i), channel->context);
    if (channel->peer < 0)
        return;
    const struct record_channel *other = index_channel(mail->index, channel->peer, context->id, i);
    if (channel->inexact ||
        (!other && channel->received.count > 0 && has_ledger(mail, channel->peer, context)))
        mark_murky(mail, context->id, channel->peer, i);
    if (channel->inexact || (other && other->inexact)) {
        mark_murky(mail, context->id, i, channel->peer);
        return;
    }
    if (other && memcmp(&channel->sent, &other->received, sizeof channel->sent) == 0)
        return;
    const struct record_context *theirs = index_context(mail->index, channel->peer, context->id);
    if (!has_ledger(mail, i, context) || !has_ledger(mail, channel->peer, context) ||
        (theirs && (theirs->flags & CONTEXT_INEXACT)))
        return;
    struct link link = { context->id, i, channel->peer, channel->sent,
                         other ? other->received : (struct record_sums){ 0 } };
    if (!decode(mail, &link, NULL))
        g_array_append_val(hard, link);
}

/* A recorder without room for a channel has left sends uncounted, and cannot tell to whom. */
static void mark_inexact_senders(struct mail *mail)
{
    for (int i = 0; i < snapshot_size(mail->snapshot); i++)
        FOR_EACH (const struct record_context, context,
                  snapshot_rank(mail->snapshot, i)->queues.record[RECORD_CONTEXTS])
            if (context->flags & CONTEXT_INEXACT)
                mark_murky(mail, context->id, i, RECORD_ANY);
}

static void compare_ledgers(struct mail *mail)
{
    g_autoptr(GArray) hard = g_array_new(FALSE, FALSE, sizeof(struct link));
    for (int i = 0; i < snapshot_size(mail->snapshot); i++)
        FOR_EACH (const struct record_channel, channel,
                  snapshot_rank(mail->snapshot, i)->queues.record[RECORD_CHANNELS])
            compare_channel(mail, i, channel, hard);
    g_autoptr(GHashTable) wanted = hash3_new(free_guesses);
    g_autoptr(rankset) ends = rankset_new();
    FOR_EACH (const struct link, link, hard) {
        hash3_set(wanted, link->id, link->from, link->to, g_new0(struct guesses, 1));
        rankset_append_unsorted(ends, link->from);
        rankset_append_unsorted(ends, link->to);
    }
    rankset_normalize(ends);
    FOR_EACH_RANK (rank, ends)
        gather_guesses(mail->snapshot, rank, wanted);
    FOR_EACH (const struct link, link, hard) {
        if (!decode(mail, link, hash3_get(wanted, link->id, link->from, link->to)))
            mark_murky(mail, link->id, link->from, link->to);
    }
}

static int compare_envelopes(const void *left, const void *right)
{
    const struct envelope *a = left, *b = right;
    if (a->comm_id != b->comm_id)
        return a->comm_id < b->comm_id ? -1 : 1;
    return a->from != b->from ? (a->from > b->from) - (a->from < b->from)
                              : (a->tag > b->tag) - (a->tag < b->tag);
}

/* Where the ledger has counted them, the library's queue only adds the contents. */
static void add_arrivals(struct mail *mail, int to)
{
    FOR_EACH (const struct queue_entry, entry,
              snapshot_rank(mail->snapshot, to)->queues.of[mqs_unexpected_messages].entries)
        if (is_readable_message(entry) && entry->status == mqs_st_pending)
            add_envelope(mail, (struct envelope){ entry->comm_id, entry->peer, to, entry->tag, 1,
                                                  .arrived = entry, .arrived_count = 1 });
    GArray *inbox = mail->inboxes[to];
    if (!inbox)
        return;
    g_array_sort(inbox, compare_envelopes); /* stable, so a counted one comes first */
    guint kept = 0;
    FOR_EACH (const struct envelope, envelope, inbox) {
        struct envelope *last = kept ? &g_array_index(inbox, struct envelope, kept - 1) : NULL;
        if (last && compare_envelopes(last, envelope) == 0) {
            last->count += !last->counted;
            last->arrived = envelope->arrived;
            last->arrived_count++;
        } else {
            last = &g_array_index(inbox, struct envelope, kept++);
            *last = *envelope;
            last->first_arrival = mail->arrivals->len;
        }
        if (envelope->arrived)
            g_ptr_array_add(mail->arrivals, (void *)envelope->arrived);
    }
    g_array_set_size(inbox, kept);
}

static void add_last_sends(struct mail *mail, int from)
{
    const struct rank *rank = snapshot_rank(mail->snapshot, from);
    FOR_EACH (const struct record_send, send, rank->queues.record[RECORD_SENDS]) {
        struct envelope *envelope =
            send->peer >= 0 && mail->inboxes[send->peer]
                ? mail_find(mail, send->peer, rank_context(rank, send->context)->id, from, send->tag)
                : NULL;
        if (envelope)
            envelope->last_send = send;
    }
}

struct mail *mail_new(const struct snapshot *snapshot, struct job_index *index)
{
    struct mail *mail = g_new(struct mail, 1);
    *mail = (struct mail){ snapshot, index, g_new0(GArray *, snapshot_size(snapshot)), g_ptr_array_new(),
                           hash3_new(NULL) };
    mark_inexact_senders(mail);
    compare_ledgers(mail);
    for (int rank = 0; rank < snapshot_size(snapshot); rank++)
        add_arrivals(mail, rank);
    for (int rank = 0; rank < snapshot_size(snapshot); rank++)
        add_last_sends(mail, rank);
    return mail;
}

void mail_free(struct mail *mail)
{
    for (int rank = 0; rank < snapshot_size(mail->snapshot); rank++)
        g_clear_pointer(&mail->inboxes[rank], g_array_unref);
    g_free(mail->inboxes);
    g_ptr_array_unref(mail->arrivals);
    g_hash_table_unref(mail->murky);
    g_free(mail);
}

GArray *mail_inbox(const struct mail *mail, int rank)
{
    return mail->inboxes[rank];
}

const struct queue_entry *mail_arrival(const struct mail *mail, const struct envelope *envelope, uint64_t nth)
{
    return mail->arrivals->pdata[envelope->first_arrival + nth];
}

static guint first_not_before(const GArray *inbox, struct envelope key)
{
    guint low = 0, high = inbox->len;
    while (low < high) {
        guint middle = (low + high) / 2;
        if (compare_envelopes(&g_array_index(inbox, struct envelope, middle), &key) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct envelope *mail_range(const struct mail *mail, int to, uint64_t comm_id, int from, size_t *count_ret)
{
    const GArray *inbox = mail->inboxes[to];
    *count_ret = 0;
    if (!inbox)
        return NULL;
    guint first =
        first_not_before(inbox, (struct envelope){ comm_id, from == RECORD_ANY ? 0 : from, .tag = INT_MIN });
    *count_ret = first_not_before(inbox, (struct envelope){ comm_id, from == RECORD_ANY ? INT_MAX : from + 1,
                                                            .tag = INT_MIN }) -
                 first;
    return &g_array_index(inbox, struct envelope, first);
}

struct envelope *mail_find(const struct mail *mail, int to, uint64_t comm_id, int from, int tag)
{
    const GArray *inbox = mail->inboxes[to];
    struct envelope key = { comm_id, from, .tag = tag };
    guint place = inbox ? first_not_before(inbox, key) : 0;
    struct envelope *found =
        inbox && place < inbox->len ? &g_array_index(inbox, struct envelope, place) : NULL;
    return found && compare_envelopes(found, &key) == 0 ? found : NULL;
}

enum certainty mail_certainty(const struct mail *mail, int viewer, const struct record_context *context,
                              int from, int to)
{
    const struct record_context *receivers = index_context(mail->index, to, context->id);
    if (!has_ledger(mail, viewer, context) || (receivers && (receivers->flags & CONTEXT_INEXACT)) ||
        hash3_get(mail->murky, context->id, to, from) ||
        hash3_get(mail->murky, context->id, RECORD_ANY, from))
        return LISTED_SOME;
    if (from == RECORD_ANY) {
        const struct group *group = index_group(mail->index, viewer, context);
        return !group->all_recorded ? LISTED_SOME : group->some_gone ? LISTED_ALL_BUT_GONE : LISTED_ALL;
    }
    enum standing other_end = index_standing(mail->index, viewer == to ? from : to, context);
    return other_end == STANDING_UNKNOWN ? LISTED_SOME
           : other_end == STANDING_GONE  ? LISTED_ALL_BUT_GONE
                                         : LISTED_ALL;
}

#include "diagnose/unreceived.h"

#include "common/hash3.h"
#include "diagnose/infer_tags.h"

#include <string.h>

enum { MAX_GUESSES_PER_TAG = 64 };

struct unreceived {
    const struct snapshot *snapshot;
    struct context_index *index;
    GArray **incoming;
    GPtrArray *arrivals; /* of struct queue_entry; each envelope's lie together */
    GHashTable *incomplete; /* the channels with unknown messages; see mark_incomplete() */
};

/* Where to look for the tags of a channel's unreceived messages. */
enum { GUESS_ARRIVED, GUESS_PENDING, GUESS_RECENT, GUESS_LISTS };

struct channel_sums {
    uint64_t id;
    int from, to;
    struct record_sums sent, received;
    GArray *guesses[GUESS_LISTS]; /* see infer_tags(); each may be NULL */
};

static void add_guess(GHashTable *wanted, uint64_t id, int from, int to, int list, int32_t tag)
{
    struct channel_sums *sums = hash3_get(wanted, id, from, to);
    if (!sums || tag < 0)
        return;
    if (!sums->guesses[list])
        sums->guesses[list] = g_array_new(FALSE, FALSE, sizeof(int32_t));
    g_array_append_val(sums->guesses[list], tag);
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

static void collect_guesses(const struct snapshot *snapshot, int i, GHashTable *wanted)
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
    const struct recorder_table *unsorted = rank->queues.record[RECORD_SENDS];
    if (!unsorted)
        return;
    g_autoptr(GArray) sends =
        g_array_append_vals(record_table_new(RECORD_SENDS), unsorted->data, unsorted->len);
    g_array_sort(sends, newest_first);
    FOR_EACH (const struct record_send, send, sends)
        for (uint64_t n = 0; n < MIN(send->count, MAX_GUESSES_PER_TAG); n++)
            add_guess(wanted, rank_context(rank, send->context)->id, i, send->peer, GUESS_RECENT, send->tag);
}

static void add_envelope(struct unreceived *unreceived, struct envelope envelope)
{
    if (!unreceived->incoming[envelope.to])
        unreceived->incoming[envelope.to] = g_array_new(FALSE, FALSE, sizeof envelope);
    g_array_append_val(unreceived->incoming[envelope.to], envelope);
}

/* The key is the id, the receiver and the sender. RECORD_ANY means every receiver, or at least one sender. */
static void mark_incomplete(struct unreceived *unreceived, uint64_t id, int from, int to)
{
    hash3_set(unreceived->incomplete, id, to, from, unreceived);
    hash3_set(unreceived->incomplete, id, to, RECORD_ANY, unreceived);
}

static bool decode(struct unreceived *unreceived, const struct channel_sums *sums)
{
    g_autoptr(GArray) tags = infer_tags(sums->sent, sums->received, sums->guesses, GUESS_LISTS);
    FOR_EACH (const struct tag_count, found, tags)
        add_envelope(unreceived, (struct envelope){ sums->id, sums->from, sums->to, found->tag, found->count,
                                                    .counted = true });
    return tags != NULL;
}

static bool has_counts(const struct unreceived *unreceived, int rank, const struct record_context *context)
{
    enum member_status status = index_member_status(unreceived->index, rank, context);
    return status == MEMBER_KNOWN || status == MEMBER_UNUSED;
}

/* Compares a channel from its sending end. If its tags need guesses, it is left in `undecoded`. */
static void compare_channel(struct unreceived *unreceived, int i, const struct record_channel *channel,
                            GArray *undecoded)
{
    const struct record_context *context =
        rank_context(snapshot_rank(unreceived->snapshot, i), channel->context);
    if (channel->peer < 0)
        return;
    const struct record_channel *other = index_channel(unreceived->index, channel->peer, context->id, i);
    if (channel->inexact ||
        (!other && channel->received.count > 0 && has_counts(unreceived, channel->peer, context)))
        mark_incomplete(unreceived, context->id, channel->peer, i);
    if (channel->inexact || (other && other->inexact)) {
        mark_incomplete(unreceived, context->id, i, channel->peer);
        return;
    }
    if (other && memcmp(&channel->sent, &other->received, sizeof channel->sent) == 0)
        return;
    const struct record_context *theirs = index_context(unreceived->index, channel->peer, context->id);
    if (!has_counts(unreceived, i, context) || !has_counts(unreceived, channel->peer, context) ||
        (theirs && (theirs->flags & CONTEXT_INEXACT)))
        return;
    struct channel_sums sums = { context->id, i, channel->peer, channel->sent,
                                 .received = other ? other->received : (struct record_sums){ 0 } };
    if (!decode(unreceived, &sums))
        g_array_append_val(undecoded, sums);
}

/* A recorder that had no room for a channel has left sends uncounted, and cannot say to whom they went. */
static void mark_inexact_senders(struct unreceived *unreceived)
{
    for (int i = 0; i < snapshot_size(unreceived->snapshot); i++)
        FOR_EACH (const struct record_context, context,
                  snapshot_rank(unreceived->snapshot, i)->queues.record[RECORD_CONTEXTS])
            if (context->flags & CONTEXT_INEXACT)
                mark_incomplete(unreceived, context->id, i, RECORD_ANY);
}

static void compare_counts(struct unreceived *unreceived)
{
    g_autoptr(GArray) undecoded = g_array_new(FALSE, FALSE, sizeof(struct channel_sums));
    for (int i = 0; i < snapshot_size(unreceived->snapshot); i++)
        FOR_EACH (const struct record_channel, channel,
                  snapshot_rank(unreceived->snapshot, i)->queues.record[RECORD_CHANNELS])
            compare_channel(unreceived, i, channel, undecoded);
    g_autoptr(GHashTable) wanted = hash3_new(NULL);
    g_autoptr(rankset) ends = rankset_new();
    FOR_EACH (struct channel_sums, sums, undecoded) {
        hash3_set(wanted, sums->id, sums->from, sums->to, sums);
        rankset_append_unsorted(ends, sums->from);
        rankset_append_unsorted(ends, sums->to);
    }
    rankset_normalize(ends);
    FOR_EACH_RANK (rank, ends)
        collect_guesses(unreceived->snapshot, rank, wanted);
    FOR_EACH (struct channel_sums, sums, undecoded) {
        if (!decode(unreceived, sums))
            mark_incomplete(unreceived, sums->id, sums->from, sums->to);
        for (int list = 0; list < GUESS_LISTS; list++)
            g_clear_pointer(&sums->guesses[list], g_array_unref);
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

/* Merges the library's unexpected queue into the envelopes. Messages that the recorder has counted are not
 * counted again. */
static void add_arrivals(struct unreceived *unreceived, int to)
{
    FOR_EACH (const struct queue_entry, entry,
              snapshot_rank(unreceived->snapshot, to)->queues.of[mqs_unexpected_messages].entries)
        if (is_readable_message(entry) && entry->status == mqs_st_pending)
            add_envelope(unreceived, (struct envelope){ entry->comm_id, entry->peer, to, entry->tag, 1,
                                                        .arrived = entry, .arrived_count = 1 });
    GArray *incoming = unreceived->incoming[to];
    if (!incoming)
        return;
    g_array_sort(incoming, compare_envelopes); /* It is stable, so a counted envelope comes first. */
    guint kept = 0;
    FOR_EACH (const struct envelope, envelope, incoming) {
        struct envelope *last = kept ? &g_array_index(incoming, struct envelope, kept - 1) : NULL;
        if (last && compare_envelopes(last, envelope) == 0) {
            last->count += !last->counted;
            last->arrived = envelope->arrived;
            last->arrived_count++;
        } else {
            last = &g_array_index(incoming, struct envelope, kept++);
            *last = *envelope;
            last->first_arrival = unreceived->arrivals->len;
        }
        if (envelope->arrived)
            g_ptr_array_add(unreceived->arrivals, (void *)envelope->arrived);
    }
    g_array_set_size(incoming, kept);
}

static void add_last_sends(struct unreceived *unreceived, int from)
{
    const struct rank *rank = snapshot_rank(unreceived->snapshot, from);
    FOR_EACH (const struct record_send, send, rank->queues.record[RECORD_SENDS]) {
        struct envelope *envelope =
            send->peer >= 0 && unreceived->incoming[send->peer]
                ? unreceived_find(unreceived, send->peer, rank_context(rank, send->context)->id, from,
                                  send->tag)
                : NULL;
        if (envelope)
            envelope->last_send = send;
    }
}

struct unreceived *unreceived_new(const struct snapshot *snapshot, struct context_index *index)
{
    struct unreceived *unreceived = g_new(struct unreceived, 1);
    *unreceived = (struct unreceived){ snapshot, index, g_new0(GArray *, snapshot_size(snapshot)),
                                       g_ptr_array_new(), hash3_new(NULL) };
    mark_inexact_senders(unreceived);
    compare_counts(unreceived);
    for (int rank = 0; rank < snapshot_size(snapshot); rank++)
        add_arrivals(unreceived, rank);
    for (int rank = 0; rank < snapshot_size(snapshot); rank++)
        add_last_sends(unreceived, rank);
    return unreceived;
}

void unreceived_free(struct unreceived *unreceived)
{
    for (int rank = 0; rank < snapshot_size(unreceived->snapshot); rank++)
        g_clear_pointer(&unreceived->incoming[rank], g_array_unref);
    g_free(unreceived->incoming);
    g_ptr_array_unref(unreceived->arrivals);
    g_hash_table_unref(unreceived->incomplete);
    g_free(unreceived);
}

GArray *unreceived_incoming(const struct unreceived *unreceived, int rank)
{
    return unreceived->incoming[rank];
}

const struct queue_entry *unreceived_arrival(const struct unreceived *unreceived,
                                             const struct envelope *envelope, uint64_t nth)
{
    return unreceived->arrivals->pdata[envelope->first_arrival + nth];
}

static guint lower_bound(const GArray *incoming, struct envelope key)
{
    guint low = 0, high = incoming->len;
    while (low < high) {
        guint middle = (low + high) / 2;
        if (compare_envelopes(&g_array_index(incoming, struct envelope, middle), &key) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct envelope *unreceived_range(const struct unreceived *unreceived, int to, uint64_t comm_id, int from,
                                  size_t *count_ret)
{
    const GArray *incoming = unreceived->incoming[to];
    *count_ret = 0;
    if (!incoming)
        return NULL;
    guint first =
        lower_bound(incoming, (struct envelope){ comm_id, from == RECORD_ANY ? 0 : from, .tag = INT_MIN });
    *count_ret = lower_bound(incoming, (struct envelope){ comm_id, from == RECORD_ANY ? INT_MAX : from + 1,
                                                          .tag = INT_MIN }) -
                 first;
    return &g_array_index(incoming, struct envelope, first);
}

struct envelope *unreceived_find(const struct unreceived *unreceived, int to, uint64_t comm_id, int from,
                                 int tag)
{
    GArray *incoming = unreceived->incoming[to];
    guint position;
    return incoming && g_array_binary_search(incoming, &(struct envelope){ comm_id, from, .tag = tag },
                                             compare_envelopes, &position)
               ? &g_array_index(incoming, struct envelope, position)
               : NULL;
}

enum coverage unreceived_coverage(const struct unreceived *unreceived, int owner,
                                  const struct record_context *context, int from, int to)
{
    const struct record_context *receivers = index_context(unreceived->index, to, context->id);
    if (!has_counts(unreceived, owner, context) || (receivers && (receivers->flags & CONTEXT_INEXACT)) ||
        hash3_get(unreceived->incomplete, context->id, to, from) ||
        hash3_get(unreceived->incomplete, context->id, RECORD_ANY, from))
        return LISTED_SOME;
    if (from == RECORD_ANY) {
        const struct member_list *list = index_members(unreceived->index, owner, context);
        return !list->all_recorded ? LISTED_SOME : list->some_gone ? LISTED_ALL_BUT_GONE : LISTED_ALL;
    }
    enum member_status other_end = index_member_status(unreceived->index, owner == to ? from : to, context);
    return other_end == MEMBER_UNKNOWN ? LISTED_SOME
           : other_end == MEMBER_GONE  ? LISTED_ALL_BUT_GONE
                                       : LISTED_ALL;
}

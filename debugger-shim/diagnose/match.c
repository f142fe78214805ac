#include "diagnose/match.h"

#include "common/hash3.h"

/* Each wildcard receive examines every envelope of its context. Past this, a rank's receives are unsure. */
enum { MAX_WILDCARD_WORK = 100 * 1000 * 1000 };

/* Counts by context, peer and tag. Each table is made on first use. */
struct rank_counts {
    GHashTable *in_flight; /* see count_in_flight() */
    GHashTable *pending_sends; /* see count_pending() */
    GHashTable *rendezvous_sends; /* see count_rendezvous_sends() */
};

struct matching {
    const struct snapshot *snapshot;
    const struct context_index *index;
    struct unreceived *unreceived;
    uint8_t **receives; /* by rank and operation: enum match */
    struct rank_counts *counts;
};

/* The envelopes among which a receive or probe may find its message. */
struct candidates {
    struct envelope *first;
    size_t count;
    int tag;
    bool in_any_order; /* the receives may have reached MPI in another order than they were recorded */
};

/* A thread may overtake another between the recorder and MPI, so the recorded order may be wrong. */
static bool has_racing_threads(const struct rank *rank)
{
    const struct record_process *process = rank_process_record(rank);
    return process && process->thread_level == THREADS_MULTIPLE && (process->flags & PROCESS_THREADED);
}

static struct candidates candidates_of(const struct unreceived *unreceived, int rank, uint64_t id,
                                       const struct record_operation *receive)
{
    struct candidates found = { .tag = receive->tag };
    if (receive->peer == RECORD_ANY || receive->tag == RECORD_ANY) {
        found.first = unreceived_range(unreceived, rank, id, receive->peer, &found.count);
    } else {
        found.first = unreceived_find(unreceived, rank, id, receive->peer, receive->tag);
        found.count = found.first != NULL;
    }
    return found;
}

/* NULL if the envelope cannot match. One that only the library's unexpected queue lists cannot, since the
 * library has already compared it with every posted receive. */
static struct envelope *candidate_at(const struct candidates *candidates, size_t index)
{
    struct envelope *envelope = &candidates->first[index];
    return envelope->counted && (candidates->tag == RECORD_ANY || envelope->tag == candidates->tag) ? envelope
                                                                                                    : NULL;
}

static bool same_peer_and_tag(const struct record_operation *a, const struct record_operation *b)
{
    return a->peer == b->peer && a->tag == b->tag;
}

/* If all competing receives ask for the same peer and tag, their order alone decides which get a message,
 * whatever the wildcards chose. */
static bool is_ambiguous_for(const struct envelope *envelope, const struct record_operation *receive)
{
    return envelope->is_ambiguous &&
           (envelope->receives_differ || !same_peer_and_tag(envelope->last_receive, receive));
}

/* Also gives the first envelope with a message left, and how many envelopes the receive could choose. */
static enum match find_message(const struct candidates *candidates, const struct record_operation *receive,
                               enum coverage coverage, struct envelope **available_ret, size_t *choices_ret)
{
    enum match match = coverage == LISTED_ALL    ? MATCH_NONE
                       : coverage == LISTED_SOME ? MATCH_UNSURE
                                                 : MATCH_NONE_YET;
    *available_ret = NULL;
    *choices_ret = 0;
    bool in_doubt = false, surely_available = false;
    for (size_t i = 0; i < candidates->count; i++) {
        struct envelope *envelope = candidate_at(candidates, i);
        if (!envelope)
            continue;
        bool is_available = envelope_unmatched(envelope) > 0;
        if (is_available && !*available_ret)
            *available_ret = envelope;
        *choices_ret += is_available || envelope->is_ambiguous;
        in_doubt |= is_ambiguous_for(envelope, receive) || (candidates->in_any_order && envelope->taken > 0);
        surely_available |= is_available && !envelope->is_ambiguous;
        if (is_available)
            match = MATCH_FOUND;
        else if (envelope->taken_by_any_source && receive->peer != RECORD_ANY)
            match = MIN(match, MATCH_NONE_YET); /* the wildcard may yet take another sender's instead */
    }
    return in_doubt && !surely_available ? MATCH_UNSURE : match;
}

/* Lets a receive take a message. If it has a choice, it takes the first, and all become ambiguous. */
static enum match post_receive(const struct candidates *candidates, const struct record_operation *receive,
                               enum coverage coverage)
{
    struct envelope *chosen;
    size_t choices;
    enum match match = find_message(candidates, receive, coverage, &chosen, &choices);
    bool cancelled = receive->flags & OPERATION_CANCELLED;
    bool has_unknown_choice = cancelled || (coverage != LISTED_ALL && receive->peer == RECORD_ANY);
    for (size_t i = 0; i < candidates->count; i++) {
        struct envelope *envelope = candidate_at(candidates, i);
        if (!envelope || (envelope_unmatched(envelope) == 0 && !envelope->is_ambiguous))
            continue;
        envelope->is_ambiguous |= choices > 1 || has_unknown_choice;
        envelope->receives_differ |=
            cancelled || (envelope->last_receive && !same_peer_and_tag(envelope->last_receive, receive));
        envelope->last_receive = receive;
    }
    if (chosen && !cancelled) {
        chosen->taken++;
        chosen->taken_by_any_source |= receive->peer == RECORD_ANY;
    }
    return cancelled ? MATCH_FOUND : match;
}

static void mark_all_ambiguous(const struct unreceived *unreceived, int rank)
{
    FOR_EACH (struct envelope, envelope, unreceived_incoming(unreceived, rank))
        envelope->is_ambiguous = envelope->receives_differ = true;
}

/* Replays the rank's pending receives in the order of their posting. */
static void match_receives(struct matching *matching, int i)
{
    const struct rank *rank = snapshot_rank(matching->snapshot, i);
    const struct recorder_table *operations = rank->queues.record[RECORD_OPERATIONS];
    uint8_t *results = matching->receives[i] = g_new0(uint8_t, operations ? operations->len : 0);
    size_t work = 0;
    FOR_EACH (const struct record_operation, receive, operations) {
        const struct record_context *context = rank_context(rank, receive->context);
        uint8_t *result = results++;
        *result = MATCH_UNSURE;
        if (receive->kind != OPERATION_RECEIVE || !context || receive->peer == RECORD_NONE ||
            work > MAX_WILDCARD_WORK)
            continue;
        struct candidates candidates = candidates_of(matching->unreceived, i, context->id, receive);
        candidates.in_any_order = has_racing_threads(rank);
        *result = post_receive(&candidates, receive,
                               unreceived_coverage(matching->unreceived, i, context, receive->peer, i));
        work += candidates.count;
    }
    if (work > MAX_WILDCARD_WORK)
        mark_all_ambiguous(matching->unreceived, i);
}

static bool is_in_doubt(enum match match)
{
    return match == MATCH_UNSURE || match == MATCH_NONE_YET;
}

static bool has_receive_in_doubt(const struct matching *matching, int rank)
{
    const uint8_t *result = matching->receives[rank];
    FOR_EACH (const struct record_operation, operation,
              snapshot_rank(matching->snapshot, rank)->queues.record[RECORD_OPERATIONS])
        if (is_in_doubt(*result++) && operation->kind == OPERATION_RECEIVE)
            return true;
    return false;
}

static void add_count(GHashTable *counts, uint64_t id, int peer, int tag, int64_t change)
{
    hash3_set(counts, id, peer, tag, (void *)((intptr_t)hash3_get(counts, id, peer, tag) + change));
}

/* Counts the rank's pending operations of one kind. */
static GHashTable *count_pending(const struct rank *rank, enum record_operation_kind kind)
{
    GHashTable *pending = hash3_new(NULL);
    FOR_EACH (const struct record_operation, operation, rank->queues.record[RECORD_OPERATIONS])
        if (operation->kind == (int32_t)kind && rank_context(rank, operation->context))
            add_count(pending, rank_context(rank, operation->context)->id, operation->peer, operation->tag,
                      1);
    return pending;
}

/* Both the recorder and the library must list it, since the library alone may also list a blocked probe or a
 * freed receive. */
static bool is_posted_in_library(const struct queue_entry *entry)
{
    return (entry->sources & MQSX_FROM_RECORDER) &&
           (entry->sources & ~(MQSX_FROM_RECORDER | MQSX_FROM_OTHER_DLL)) &&
           entry->status == mqs_st_pending && entry_has_envelope(entry);
}

enum { UNKNOWN_COUNT = INT32_MAX }; /* so large that no sum with it comes back to 0 */

/* Counts, by context, the unreceived messages that are neither in the unexpected queue nor matched to a
 * receive. Returns NULL when the library's queues are not fully known. */
static GHashTable *count_in_flight(const struct matching *matching, int i)
{
    const struct rank *rank = snapshot_rank(matching->snapshot, i);
    const struct queue *posted = &rank->queues.of[mqs_pending_receives],
                       *unexpected = &rank->queues.of[mqs_unexpected_messages];
    if (!posted->entries || posted->unread_reason || !unexpected->entries || unexpected->unread_reason)
        return NULL;
    GHashTable *in_flight = hash3_new(NULL);
    FOR_EACH (const struct envelope, envelope, unreceived_incoming(matching->unreceived, i))
        add_count(in_flight, envelope->comm_id, 0, 0, (int64_t)(envelope->count - envelope->arrived_count));
    FOR_EACH (const struct queue_entry, entry, posted->entries)
        if (entry->status == mqs_st_pending && (entry->sources & MQSX_FROM_RECORDER))
            add_count(in_flight, entry->comm_id, 0, 0, is_posted_in_library(entry) ? 1 : UNKNOWN_COUNT);
    FOR_EACH (const struct record_operation, receive, rank->queues.record[RECORD_OPERATIONS]) {
        const struct record_context *context = rank_context(rank, receive->context);
        if (receive->kind != OPERATION_RECEIVE || !context || receive->peer == RECORD_NONE)
            continue;
        /* A cancelled receive leaves the library's queue whether or not it got a message. */
        add_count(in_flight, context->id, 0, 0, receive->flags & OPERATION_CANCELLED ? UNKNOWN_COUNT : -1);
    }
    return in_flight;
}

static bool all_have_arrived(const struct matching *matching, int rank, const struct record_context *context)
{
    GHashTable *in_flight = matching->counts[rank].in_flight =
        matching->counts[rank].in_flight ?: count_in_flight(matching, rank);
    return in_flight && !hash3_get(in_flight, context->id, 0, 0) &&
           unreceived_coverage(matching->unreceived, rank, context, RECORD_ANY, rank) == LISTED_ALL;
}

/* Where the message counts leave a doubt, the library may still list a receive as posted. Among receives that
 * are alike, it is the latest that remain so. Such a receive stays unmatched if no message is in flight. */
static void refine_by_posted_queue(const struct matching *matching, int i)
{
    const struct rank *rank = snapshot_rank(matching->snapshot, i);
    if (!has_receive_in_doubt(matching, i))
        return;
    g_autoptr(GHashTable) listed = hash3_new(NULL);
    FOR_EACH (const struct queue_entry, entry, rank->queues.of[mqs_pending_receives].entries)
        if (is_posted_in_library(entry))
            add_count(listed, entry->comm_id, entry->peer, entry->tag, 1);
    const struct recorder_table *operations = rank->queues.record[RECORD_OPERATIONS];
    g_autoptr(GHashTable) recorded = has_racing_threads(rank) ? count_pending(rank, OPERATION_RECEIVE) : NULL;
    for (guint n = operations ? operations->len : 0; n-- > 0;) {
        const struct record_operation *receive = &g_array_index(operations, struct record_operation, n);
        const struct record_context *context =
            receive->kind == OPERATION_RECEIVE ? rank_context(rank, receive->context) : NULL;
        if (!context || !hash3_get(listed, context->id, receive->peer, receive->tag))
            continue;
        /* With racing threads we do not know which are the latest, so all must be listed. */
        if (!recorded)
            add_count(listed, context->id, receive->peer, receive->tag, -1);
        else if (hash3_get(listed, context->id, receive->peer, receive->tag) !=
                 hash3_get(recorded, context->id, receive->peer, receive->tag))
            continue;
        if (all_have_arrived(matching, i, context))
            matching->receives[i][n] = MATCH_NONE;
        else if (matching->receives[i][n] == MATCH_UNSURE)
            matching->receives[i][n] = MATCH_NONE_YET;
    }
}

struct matching *matching_new(const struct snapshot *snapshot, const struct context_index *index,
                              struct unreceived *unreceived)
{
    struct matching *matching = g_new(struct matching, 1);
    *matching = (struct matching){ snapshot, index, unreceived, g_new(uint8_t *, snapshot_size(snapshot)),
                                   g_new0(struct rank_counts, snapshot_size(snapshot)) };
    for (int rank = 0; rank < snapshot_size(snapshot); rank++) {
        match_receives(matching, rank);
        refine_by_posted_queue(matching, rank);
    }
    return matching;
}

void matching_free(struct matching *matching)
{
    for (int rank = 0; rank < snapshot_size(matching->snapshot); rank++) {
        g_free(matching->receives[rank]);
        g_clear_pointer(&matching->counts[rank].in_flight, g_hash_table_unref);
        g_clear_pointer(&matching->counts[rank].pending_sends, g_hash_table_unref);
        g_clear_pointer(&matching->counts[rank].rendezvous_sends, g_hash_table_unref);
    }
    g_free(matching->counts);
    g_free(matching->receives);
    g_free(matching);
}

static enum match match_probe(const struct matching *matching, int rank, const struct record_context *context,
                              const struct record_operation *probe)
{
    struct candidates candidates = candidates_of(matching->unreceived, rank, context->id, probe);
    struct envelope *seen;
    size_t choices;
    enum match match = find_message(
        &candidates, probe, unreceived_coverage(matching->unreceived, rank, context, probe->peer, rank),
        &seen, &choices);
    for (size_t i = 0; i < candidates.count; i++)
        if (candidates.first[i].arrived &&
            (probe->tag == RECORD_ANY || candidates.first[i].tag == probe->tag))
            return MIN(match, MATCH_UNSURE);
    if (is_in_doubt(match) && all_have_arrived(matching, rank, context))
        return MATCH_NONE;
    const struct queue *unexpected =
        &snapshot_rank(matching->snapshot, rank)->queues.of[mqs_unexpected_messages];
    return match == MATCH_UNSURE && unexpected->entries && !unexpected->unread_reason ? MATCH_NONE_YET
                                                                                      : match;
}

/* Whether an unmatched send's own header waits in the receiver's queue. Of the envelope's `unmatched`
 * messages, `sent_later` were sent after this one. The queue holds the oldest, and the rest are in flight. */
static enum match match_rendezvous(const struct matching *matching, const struct envelope *envelope,
                                   uint64_t unmatched, uint64_t sent_later)
{
    uint64_t nth = unmatched - 1 - sent_later;
    bool is_rendezvous =
        nth < envelope->arrived_count && envelope->arrived_count <= unmatched &&
        (unreceived_arrival(matching->unreceived, envelope, nth)->flags & MQSX_AWAITS_RECEIVER);
    return is_rendezvous ? MATCH_NONE_RENDEZVOUS : MATCH_NONE;
}

/* Messages with one envelope are matched in order, so the unmatched ones are the latest. A send is thus
 * unmatched if fewer than their number were sent after it. */
static enum match match_send(const struct matching *matching, int rank, const struct record_context *context,
                             const struct record_operation *send)
{
    enum coverage coverage = unreceived_coverage(matching->unreceived, rank, context, rank, send->peer);
    /* A rank that has exited may have matched it with a receive that it never completed. */
    if (snapshot_rank(matching->snapshot, send->peer)->presence == RANK_GONE)
        return MATCH_NONE_YET;
    const struct envelope *envelope =
        unreceived_find(matching->unreceived, send->peer, context->id, rank, send->tag);
    const struct record_channel *channel = index_channel(matching->index, rank, context->id, send->peer);
    if (!envelope || !channel)
        return coverage == LISTED_ALL && channel ? MATCH_FOUND : MATCH_UNSURE;
    const struct record_send *last = envelope->last_send;
    /* The recorder may have dropped the envelope's row since. Then `sent_later` is only an upper bound. */
    bool is_position_exact = last && last->first_sequence <= send->sequence;
    uint64_t sent_later =
        is_position_exact ? last->count - send->ordinal : channel->sent.count - send->sequence;
    bool is_unexpected = sent_later < envelope->arrived_count;
    if (coverage == LISTED_SOME || !envelope->counted)
        return is_unexpected ? MATCH_NONE_YET : MATCH_UNSURE;
    if (sent_later >= envelope->count && is_position_exact)
        return MATCH_FOUND;
    if (envelope->is_ambiguous && !is_unexpected)
        return MATCH_UNSURE;
    if (envelope->is_ambiguous) {
        const struct record_context *theirs = index_context(matching->index, send->peer, context->id);
        return is_position_exact && theirs && all_have_arrived(matching, send->peer, theirs)
                   ? match_rendezvous(matching, envelope, envelope->arrived_count, sent_later)
                   : MATCH_NONE;
    }
    uint64_t unmatched = envelope_unmatched(envelope);
    if (sent_later >= unmatched)
        return is_position_exact || unmatched == 0 ? MATCH_FOUND : MATCH_UNSURE;
    return is_position_exact ? match_rendezvous(matching, envelope, unmatched, sent_later) : MATCH_NONE;
}

/* Whether the send is unmatched in whatever order racing threads made the sends with its envelope. They must
 * all be alike, and no more may be pending than are unmatched. */
static bool is_unmatched_in_any_order(const struct matching *matching, int rank, uint64_t id,
                                      const struct record_operation *send)
{
    const struct envelope *envelope = unreceived_find(matching->unreceived, send->peer, id, rank, send->tag);
    struct rank_counts *counts = &matching->counts[rank];
    counts->pending_sends =
        counts->pending_sends ?: count_pending(snapshot_rank(matching->snapshot, rank), OPERATION_SEND);
    uint64_t unmatched = envelope->is_ambiguous ? envelope->arrived_count : envelope_unmatched(envelope);
    return envelope->last_send && envelope->last_send->alike == envelope->last_send->count &&
           (uintptr_t)hash3_get(counts->pending_sends, id, send->peer, send->tag) <= unmatched;
}

/* A count is above 0 if the sender's library waits for the receiver's reply to each of those sends. */
static GHashTable *count_rendezvous_sends(const struct rank *rank)
{
    GHashTable *sends = hash3_new(NULL);
    FOR_EACH (const struct queue_entry, entry, rank->queues.of[mqs_pending_sends].entries)
        if ((entry->sources & MQSX_FROM_RECORDER) && entry->status != mqs_st_complete)
            add_count(sends, entry->comm_id, entry->peer, entry->tag,
                      entry->flags & MQSX_AWAITS_RECEIVER ? 1 : -UNKNOWN_COUNT);
    return sends;
}

/* Asks the sender's library too, as a receiver in MPI_Finalize may leave the header in the network. */
static enum match match_send_with_library(const struct matching *matching, int i,
                                          const struct record_context *context,
                                          const struct record_operation *send)
{
    const struct rank *rank = snapshot_rank(matching->snapshot, i);
    enum match match = match_send(matching, i, context, send);
    if (match >= MATCH_NONE && has_racing_threads(rank) &&
        !is_unmatched_in_any_order(matching, i, context->id, send))
        return MATCH_NONE_YET;
    if (match != MATCH_NONE || !send->waiter)
        return match;
    struct rank_counts *counts = &matching->counts[i];
    counts->rendezvous_sends = counts->rendezvous_sends ?: count_rendezvous_sends(rank);
    return (intptr_t)hash3_get(counts->rendezvous_sends, context->id, send->peer, send->tag) > 0
               ? MATCH_NONE_RENDEZVOUS
               : MATCH_NONE;
}

enum match matching_result_of_last_send(const struct matching *matching, int rank,
                                        const struct record_send *send)
{
    struct record_operation as_pending = { send->context,
                                           OPERATION_SEND,
                                           .peer = send->peer,
                                           .tag = send->tag,
                                           .sequence = send->sequence,
                                           .ordinal = send->count };
    return matching_result(matching, rank, &as_pending);
}

enum match matching_result(const struct matching *matching, int i, const struct record_operation *operation)
{
    const struct rank *rank = snapshot_rank(matching->snapshot, i);
    const struct record_context *context = rank_context(rank, operation->context);
    if (!context || operation->peer == RECORD_NONE ||
        (operation->kind == OPERATION_SEND && operation->peer < 0))
        return MATCH_UNSURE;
    if (operation->kind == OPERATION_SEND)
        return match_send_with_library(matching, i, context, operation);
    if (operation->kind == OPERATION_PROBE)
        return match_probe(matching, i, context, operation);
    const struct record_operation *first = (const void *)rank->queues.record[RECORD_OPERATIONS]->data;
    return matching->receives[i][operation - first];
}

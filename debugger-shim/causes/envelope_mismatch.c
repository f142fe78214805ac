#include "diagnose/rules/envelope_mismatch.h"

#include "common/hash3.h"

/* Each is compared with every unreceived message of its rank. */
enum { NEEDS_TRIED_PER_RANK = 256 };

enum difference { IN_TAG = 1 << 0, IN_COMM = 1 << 1, IN_SENDER = 1 << 2, IN_RECEIVER = 1 << 3 };

struct miss {
    const struct dependency *receive;
    const struct envelope *message;
};

static unsigned differences(struct miss miss)
{
    const struct dependency *receive = miss.receive;
    return (receive->tag != RECORD_ANY && receive->tag != miss.message->tag ? IN_TAG : 0) |
           (receive->comm_id != miss.message->comm_id ? IN_COMM : 0) |
           (receive->peer != RECORD_ANY && receive->peer != miss.message->from ? IN_SENDER : 0) |
           (receive->rank != miss.message->to ? IN_RECEIVER : 0);
}

/* The message that was meant has the receive's size, and was sent last. */
static bool is_likelier(struct miss a, struct miss b)
{
    bool a_fits = envelope_bytes(a.message) == a.receive->bytes,
         b_fits = envelope_bytes(b.message) == b.receive->bytes;
    if (a_fits != b_fits)
        return a_fits;
    const struct record_send *a_send = a.message->last_send, *b_send = b.message->last_send;
    return a.message->from == b.message->from && a_send && (!b_send || a_send->sequence > b_send->sequence);
}

static void consider(const struct wait_state *state, struct miss miss, enum difference wanted,
                     struct miss *best)
{
    if (differences(miss) != wanted || envelope_unmatched(miss.message) == 0 || miss.message->is_ambiguous ||
        miss.receive->tag == RECORD_NONE || miss.receive->peer == RECORD_NONE)
        return;
    const struct record_context *context =
        index_context(state->index, miss.message->from, miss.message->comm_id);
    bool is_message = !context || context->kind != CONTEXT_WINDOW;
    if (is_message && (!best->message || is_likelier(miss, *best)))
        *best = miss;
}

static void find_message(const struct wait_state *state, const struct dependency *receive,
                         enum difference wanted, struct miss *best)
{
    if (wanted != IN_RECEIVER)
        FOR_EACH (const struct envelope, message, unreceived_incoming(state->unreceived, receive->rank))
            consider(state, (struct miss){ receive, message }, wanted, best);
    const GPtrArray *outgoing =
        wanted == IN_RECEIVER && receive->peer >= 0 ? state->ranks[receive->peer].outgoing : NULL;
    for (guint i = 0; outgoing && i < MIN(outgoing->len, NEEDS_TRIED_PER_RANK); i++)
        consider(state, (struct miss){ receive, outgoing->pdata[i] }, wanted, best);
}

/* A receive that nobody waits for may be meant for later, so it must name the sender and have room. If
 * its rank is stuck sending to that sender, the two sends are the likelier fault. */
static void find_receive(const struct wait_state *state, const struct dependency *send,
                         enum difference wanted, struct miss *best)
{
    const struct envelope *message =
        send->peer >= 0 ? unreceived_find(state->unreceived, send->peer, send->comm_id, send->rank, send->tag)
                        : NULL;
    if (!message)
        return;
    FOR_EACH_DEP (theirs, &state->ranks[send->peer])
        if (theirs->kind == DEP_SEND && theirs->peer == send->rank && dep_is_blocked(theirs))
            return;
    FOR_EACH (const struct dependency, receive, state->ranks[send->peer].posted)
        if (receive->peer == send->rank && receive->bytes >= send->bytes)
            consider(state, (struct miss){ receive, message }, wanted, best);
}

static struct miss miss_of_rank(const struct wait_state *state, int rank, enum difference wanted)
{
    struct miss best = { 0 };
    int tried = 0;
    FOR_EACH_DEP (dep, &state->ranks[rank]) {
        if (!dep_is_blocked(dep) || ++tried > NEEDS_TRIED_PER_RANK)
            continue;
        if (dep->kind == DEP_RECEIVE)
            find_message(state, dep, wanted, &best);
        else if (dep->kind == DEP_SEND)
            find_receive(state, dep, wanted, &best);
    }
    return best;
}

/* A sender that waits for a message itself may just not have come to the right send yet. */
static bool sender_went_on(const struct wait_state *state, const struct envelope *message)
{
    FOR_EACH_DEP (dep, &state->ranks[message->from])
        if (dep->kind == DEP_RECEIVE && dep_is_blocked(dep))
            return false;
    return true;
}

static bool add_misses(const struct wait_state *state, const rankset *ranks, enum difference wanted,
                       enum cause cause, GArray *findings)
{
    g_autoptr(GArray) misses = g_array_new(FALSE, FALSE, sizeof(struct miss));
    FOR_EACH_RANK (rank, ranks) {
        struct miss miss = miss_of_rank(state, rank, wanted);
        if (miss.message)
            g_array_append_val(misses, miss);
    }
    guint first = findings->len;
    g_autoptr(GHashTable) by_lines = hash3_new(NULL);
    for (int went_on = 1; went_on >= 0; went_on--) {
        FOR_EACH (const struct miss, miss, misses) {
            if (sender_went_on(state, miss->message) != went_on)
                continue;
            uint64_t sent_at = miss->message->last_send ? miss->message->last_send->site : 0;
            guint number = GPOINTER_TO_UINT(hash3_get(by_lines, sent_at, (int64_t)miss->receive->site, 0));
            if (!number) {
                findings_add(findings, cause, miss->receive)->message = miss->message;
                number = findings->len;
                hash3_set(by_lines, sent_at, (int64_t)miss->receive->site, 0, GUINT_TO_POINTER(number));
            }
            const struct finding *finding = &g_array_index(findings, struct finding, number - 1);
            const int ends[] = { miss->receive->rank, miss->message->from };
            for (size_t i = 0; i < G_N_ELEMENTS(ends); i++) {
                rankset_append_unsorted(finding->culprits, ends[i]);
                if (rankset_has(ranks, ends[i]))
                    rankset_append_unsorted(finding->directly_blocked, ends[i]);
            }
        }
    }
    for (guint i = first; i < findings->len; i++) {
        rankset_normalize(g_array_index(findings, struct finding, i).culprits);
        rankset_normalize(g_array_index(findings, struct finding, i).directly_blocked);
    }
    return misses->len > 0;
}

bool near_miss_in_envelope(const struct wait_state *state, const rankset *ranks, GArray *findings)
{
    guint first = findings->len;
    add_misses(state, ranks, IN_TAG, CAUSE_TAG_MISMATCH, findings);
    g_autoptr(rankset) explained = rankset_new(), rest = rankset_new();
    for (guint i = first; i < findings->len; i++)
        rankset_append_all_unsorted(explained, g_array_index(findings, struct finding, i).culprits);
    rankset_normalize(explained);
    rankset_add_difference(rest, ranks, explained);
    add_misses(state, rest, IN_COMM, CAUSE_COMM_MISMATCH, findings);
    return findings->len > first;
}

bool near_miss_in_peer(const struct wait_state *state, const rankset *ranks, GArray *findings)
{
    return add_misses(state, ranks, IN_SENDER, CAUSE_PEER_MISMATCH, findings) ||
           add_misses(state, ranks, IN_RECEIVER, CAUSE_PEER_MISMATCH, findings);
}

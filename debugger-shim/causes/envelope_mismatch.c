/* A receive and an unreceived message would match, except for the tag, the communicator or a rank. */
#include "common/hash3.h"
#include "diagnose/cause_search.h"
#include "diagnose/private_comms.h"
#include "report/comm_names.h"
#include "snapshot/call_kinds.h"

/* Each dependency is compared with every unreceived message of its rank, so their number is bounded. */
enum { MAX_TRIED_PER_RANK = 256 };

enum difference { IN_TAG = 1 << 0, IN_COMM = 1 << 1, IN_SENDER = 1 << 2, IN_RECEIVER = 1 << 3 };

struct near_match {
    const struct dependency *receive;
    const struct envelope *message;
};

static unsigned differences(struct near_match pair)
{
    const struct dependency *receive = pair.receive;
    return (receive->tag != RECORD_ANY && receive->tag != pair.message->tag ? IN_TAG : 0) |
           (receive->comm_id != pair.message->comm_id ? IN_COMM : 0) |
           (receive->peer != RECORD_ANY && receive->peer != pair.message->from ? IN_SENDER : 0) |
           (receive->rank != pair.message->to ? IN_RECEIVER : 0);
}

/* The intended message most likely has the size of the receive, and was the last to be sent. */
static bool is_likelier(struct near_match a, struct near_match b)
{
    bool a_fits = envelope_bytes(a.message) == a.receive->bytes,
         b_fits = envelope_bytes(b.message) == b.receive->bytes;
    if (a_fits != b_fits)
        return a_fits;
    const struct record_send *a_send = a.message->last_send, *b_send = b.message->last_send;
    return a.message->from == b.message->from && a_send && (!b_send || a_send->sequence > b_send->sequence);
}

static bool is_users_message(const struct wait_state *state, struct near_match pair)
{
    const struct envelope *message = pair.message;
    const struct record_context *context = index_context(state->index, message->from, message->comm_id);
    if ((context && context->kind == CONTEXT_WINDOW) || private_comms_has_message(state, message))
        return false;
    return message->comm_id == pair.receive->comm_id ||
           (!private_comms_has(state, pair.receive->comm_id) &&
            !private_comms_may_be_python_reduction(state, message));
}

/* In a halo exchange, a neighbour that is one round ahead has sent its next message. The receiver took the
 * last one from the same line with another receive, which it will come to again. */
static bool is_for_next_round(const struct wait_state *state, struct near_match pair)
{
    const struct envelope *message = pair.message;
    const struct rank *rank = snapshot_rank(state->snapshot, message->to);
    if (!message->last_send || message->last_send->alike <= envelope_unmatched(message))
        return false;
    FOR_EACH (const struct record_past_call, past, rank->queues.record[RECORD_PAST_CALLS])
        if (past->kind == OPERATION_RECEIVE && past->peer == message->from && past->tag == message->tag &&
            past->site != pair.receive->site && rank_context(rank, past->context) &&
            rank_context(rank, past->context)->id == message->comm_id &&
            call_kind_of(past->call) != CALL_WAIT_ALL)
            return true;
    return false;
}

/* Keeps the pair as `best` if it differs in nothing but `wanted`, and is the likeliest so far. */
static void keep_if_likelier(const struct wait_state *state, struct near_match pair, enum difference wanted,
                             struct near_match *best)
{
    if (differences(pair) != wanted || envelope_unmatched(pair.message) == 0 || pair.message->is_ambiguous ||
        pair.receive->tag == RECORD_NONE || pair.receive->peer == RECORD_NONE ||
        ((wanted & (IN_SENDER | IN_RECEIVER)) && is_for_next_round(state, pair)))
        return;
    if (is_users_message(state, pair) && (!best->message || is_likelier(pair, *best)))
        *best = pair;
}

static void find_message(const struct wait_state *state, const struct dependency *receive,
                         enum difference wanted, struct near_match *best)
{
    if (wanted != IN_RECEIVER)
        FOR_EACH (const struct envelope, message, unreceived_incoming(state->unreceived, receive->rank))
            keep_if_likelier(state, (struct near_match){ receive, message }, wanted, best);
    const GPtrArray *outgoing =
        wanted == IN_RECEIVER && receive->peer >= 0 ? state->ranks[receive->peer].outgoing : NULL;
    for (guint i = 0; outgoing && i < MIN(outgoing->len, MAX_TRIED_PER_RANK); i++)
        keep_if_likelier(state, (struct near_match){ receive, outgoing->pdata[i] }, wanted, best);
}

/* Pairs a blocked send with a receive that is posted but not waited for. Such a receive may be meant for a
 * later message, so it must name the sender and have room. If its rank is itself blocked in a send to the
 * sender, the two sends are the likelier fault. */
static void find_receive(const struct wait_state *state, const struct dependency *send,
                         enum difference wanted, struct near_match *best)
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
            keep_if_likelier(state, (struct near_match){ receive, message }, wanted, best);
}

static struct near_match best_pair_of_rank(const struct wait_state *state, int rank, enum difference wanted)
{
    struct near_match best = { 0 };
    int tried = 0;
    FOR_EACH_DEP (dep, &state->ranks[rank]) {
        if (!dep_is_blocked(dep) || ++tried > MAX_TRIED_PER_RANK)
            continue;
        if (dep->kind == DEP_RECEIVE)
            find_message(state, dep, wanted, &best);
        else if (dep->kind == DEP_SEND)
            find_receive(state, dep, wanted, &best);
    }
    return best;
}

/* Adds a finding for each pair of source lines. A sender that is itself blocked in a receive may just not
 * have reached the right send yet, so such pairs are less sure and come last. */
static void add_findings(struct cause_search *search, const rankset *ranks, enum difference wanted)
{
    const struct wait_state *state = search->state;
    GArray *findings = search->findings;
    g_autoptr(GArray) pairs = g_array_new(FALSE, FALSE, sizeof(struct near_match));
    FOR_EACH_RANK (rank, ranks) {
        struct near_match pair = best_pair_of_rank(state, rank, wanted);
        if (pair.message)
            g_array_append_val(pairs, pair);
    }
    guint first = findings->len;
    g_autoptr(GHashTable) by_lines = hash3_new(NULL);
    for (int sender_is_blocked = 0; sender_is_blocked <= 1; sender_is_blocked++) {
        FOR_EACH (const struct near_match, pair, pairs) {
            if (rank_state_is_blocked_by(&state->ranks[pair->message->from], DEP_RECEIVE) !=
                sender_is_blocked)
                continue;
            uint64_t sent_at = pair->message->last_send ? pair->message->last_send->site : 0;
            guint number = GPOINTER_TO_UINT(hash3_get(by_lines, sent_at, (int64_t)pair->receive->site, 0));
            if (!number) {
                search_add_finding(search, pair->receive)->message = pair->message;
                number = findings->len;
                hash3_set(by_lines, sent_at, (int64_t)pair->receive->site, 0, GUINT_TO_POINTER(number));
            }
            const struct finding *finding = &g_array_index(findings, struct finding, number - 1);
            const int ends[] = { pair->receive->rank, pair->message->from };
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
}

void find_tag_mismatch(struct cause_search *search)
{
    add_findings(search, search->blocked, IN_TAG);
}

void find_comm_mismatch(struct cause_search *search)
{
    g_autoptr(rankset) explained = rankset_new(), rest = rankset_new();
    FOR_EACH (const struct finding, earlier, search->findings)
        rankset_append_all_unsorted(explained, earlier->culprits);
    rankset_normalize(explained);
    rankset_add_difference(rest, search->blocked, explained);
    add_findings(search, rest, IN_COMM);
}

void find_peer_mismatch(struct cause_search *search)
{
    add_findings(search, search->blocked, IN_SENDER);
    if (search->findings->len == 0)
        add_findings(search, search->blocked, IN_RECEIVER);
}

static const char *fmt_likewise(struct formatter *fmt, const struct finding *finding)
{
    return rankset_size(finding->culprits) > 2
               ? fmt_printf(fmt, "; likewise among %s", fmt_ranks(fmt, finding->culprits))
               : "";
}

/* In an exchange with a tag for each field or step, the sender receives with the message's tag too. Such a
 * message may be a right one, which follows one that was left out. */
static bool sender_receives_tag(const struct wait_state *state, const struct envelope *message)
{
    FOR_EACH_DEP (dep, &state->ranks[message->from])
        if (dep->kind == DEP_RECEIVE && dep->tag == message->tag)
            return true;
    FOR_EACH (const struct record_past_call, past,
              snapshot_rank(state->snapshot, message->from)->queues.record[RECORD_PAST_CALLS])
        if (past->kind == OPERATION_RECEIVE && past->tag == message->tag)
            return true;
    return false;
}

struct explanation explain_tag_mismatch(struct formatter *fmt, const struct finding *finding)
{
    const char *help = "the send and the receive differ only in their tag; give both the same one";
    if (sender_receives_tag(fmt->state, finding->message))
        help = fmt_printf(
            fmt,
            "if that send is meant for this receive, give both the same tag; if it belongs to another "
            "exchange, look for a send with tag %d that rank %d skipped, or makes too late",
            finding->dep->tag, finding->message->from);
    return (struct explanation){
        fmt_printf(fmt, "%s, but rank %d sent tag %d%s", fmt_receive_clause(fmt, finding->dep),
                   finding->message->from, finding->message->tag, fmt_likewise(fmt, finding)),
        help,
    };
}

struct explanation explain_comm_mismatch(struct formatter *fmt, const struct finding *finding)
{
    const char *awaited_on = fmt_comm_of_dep(fmt, finding->dep),
               *sent_on = fmt_comm_of_message(fmt, finding->message);
    if (g_str_equal(awaited_on, sent_on))
        sent_on = "another communicator of that name";
    return (struct explanation){
        fmt_printf(fmt, "%s on %s, but rank %d sent it on %s%s", fmt_receive_clause(fmt, finding->dep),
                   awaited_on, finding->message->from, sent_on, fmt_likewise(fmt, finding)),
        "a message is received only on the communicator that it was sent on, and a duplicate is another one",
    };
}

struct explanation explain_peer_mismatch(struct formatter *fmt, const struct finding *finding)
{
    const struct envelope *message = finding->message;
    const char *awaited = fmt_receive_clause(fmt, finding->dep), *likewise = fmt_likewise(fmt, finding);
    if (message->to != finding->dep->rank)
        return (struct explanation){
            fmt_printf(fmt, "%s, but rank %d sent it to rank %d%s", awaited, message->from, message->to,
                       likewise),
            fmt_printf(fmt,
                       "check the destination of the send; if it is right, rank %d has skipped a second send",
                       message->from),
        };
    return (struct explanation){
        fmt_printf(fmt, "%s, but it was rank %d that sent it%s", awaited, message->from, likewise),
        fmt_printf(fmt,
                   "check the source of the receive; if it is right, rank %d skipped its send, or an earlier "
                   "MPI_ANY_SOURCE took it",
                   finding->dep->peer),
    };
}

#include "diagnose/null_peers.h"

#include "snapshot/call_kinds.h"

/* A rank may have a million operations, and each waiting rank may ask about another line or tag. */
enum { LATEST_OPERATIONS = 8, MAX_TRANSFERS = 1024, MAX_OFFSETS = 64, MAX_PATTERNS = 16 };

/* The real transfers of all ranks that are like one call with MPI_PROC_NULL, but for their peer. */
struct pattern {
    struct transfer like;
    GHashTable *offsets; /* of those from its line */
    GHashTable *other_offsets; /* of those from other lines */
    int only_peer; /* of those from its line; RECORD_NONE if there are none, and RECORD_ANY for several */
    bool has_other_lines; /* even if they only name MPI_PROC_NULL */
};

/* The rank that is awaited. */
struct partner {
    int rank;
    const GArray *transfers;
    guint in_order; /* how many of them are in order of time */
};

struct null_peers {
    const struct wait_state *state;
    struct pattern patterns[MAX_PATTERNS];
    size_t pattern_count;
};

struct null_peers *null_peers_new(const struct wait_state *state)
{
    struct null_peers *null_peers = g_new0(struct null_peers, 1);
    null_peers->state = state;
    return null_peers;
}

void null_peers_free(struct null_peers *null_peers)
{
    for (size_t i = 0; i < null_peers->pattern_count; i++) {
        g_hash_table_unref(null_peers->patterns[i].offsets);
        g_hash_table_unref(null_peers->patterns[i].other_offsets);
    }
    g_free(null_peers);
}

static void add_transfer(GArray *transfers, const struct rank *rank, int32_t index, struct transfer transfer)
{
    const struct record_context *context = rank_context(rank, index);
    if (!rank_knows_null_peers(rank, context) || context->kind != CONTEXT_COMMUNICATOR ||
        transfer.kind > OPERATION_RECEIVE || transfer.peer < RECORD_NONE || transfers->len == MAX_TRANSFERS)
        return;
    transfer.comm_id = context->id;
    g_array_append_val(transfers, transfer);
}

/* A blocking call's operations are among the last to be posted. */
static const struct record_operation *latest_operation(const struct rank *rank, guint age)
{
    const struct recorder_table *table = rank->queues.record[RECORD_OPERATIONS];
    return table && age < MIN(table->len, LATEST_OPERATIONS)
               ? &g_array_index(table, struct record_operation, table->len - 1 - age)
               : NULL;
}

/* Most ranks have no such call, and this is much quicker than listing their transfers. */
static bool names_null_peer(const struct rank *rank)
{
    const struct record_operation *now;
    for (guint age = 0; (now = latest_operation(rank, age)); age++)
        if (now->kind <= OPERATION_RECEIVE && now->peer == RECORD_NONE)
            return true;
    FOR_EACH (const struct record_past_call, past, rank->queues.record[RECORD_PAST_CALLS])
        if (past->kind <= OPERATION_RECEIVE &&
            (past->peer == RECORD_NONE || (past->also_sends && past->send_peer == RECORD_NONE)))
            return true;
    return false;
}

/* Returns the rank's latest transfers, the latest first, and then those that only the recent sends show. */
static GArray *transfers_new(const struct rank *rank, guint *in_order_ret)
{
    struct recorder_table *const *record = rank->queues.record;
    GArray *transfers = g_array_new(FALSE, FALSE, sizeof(struct transfer));
    const struct record_operation *now;
    for (guint age = 0; (now = latest_operation(rank, age)); age++)
        if (!call_info_of(now->call)->is_nonblocking && !(call_info_of(now->call)->traits & PERSISTENT))
            add_transfer(transfers, rank, now->context,
                         (struct transfer){ now->kind, 0, now->peer, now->tag, now->call, now->site });
    for (guint i = record[RECORD_PAST_CALLS] ? record[RECORD_PAST_CALLS]->len : 0; i-- > 0;) {
        const struct record_past_call *past =
            &g_array_index(record[RECORD_PAST_CALLS], struct record_past_call, i);
        enum call_kind kind = call_kind_of(past->call);
        if (kind == CALL_WAIT_ALL || kind == CALL_WAIT_ANY || kind == CALL_POLL)
            continue;
        for (uint64_t n = 0; n < MIN(past->repeats, 2); n++) {
            add_transfer(transfers, rank, past->context,
                         (struct transfer){ past->kind, 0, past->peer, past->tag, past->call, past->site });
            if (past->also_sends)
                add_transfer(transfers, rank, past->context,
                             (struct transfer){ OPERATION_SEND, 0, past->send_peer, past->send_tag,
                                                past->call, past->site });
        }
    }
    *in_order_ret = transfers->len;
    FOR_EACH (const struct record_send, send, record[RECORD_SENDS])
        add_transfer(transfers, rank, send->context,
                     (struct transfer){ OPERATION_SEND, 0, send->peer, send->tag, send->call, send->site });
    return transfers;
}

static bool is_like(const struct transfer *a, const struct transfer *b)
{
    return a->kind == b->kind && a->comm_id == b->comm_id &&
           (a->tag == b->tag || a->tag == RECORD_ANY || b->tag == RECORD_ANY);
}

static void add_to_pattern(struct pattern *pattern, int rank, const struct transfer *transfer)
{
    if (!is_like(transfer, &pattern->like))
        return;
    bool is_of_line = transfer->site == pattern->like.site;
    pattern->has_other_lines |= !is_of_line;
    if (transfer->peer < 0)
        return;
    g_hash_table_add(is_of_line ? pattern->offsets : pattern->other_offsets,
                     GINT_TO_POINTER(transfer->peer - rank));
    if (is_of_line)
        pattern->only_peer = pattern->only_peer == RECORD_NONE || pattern->only_peer == transfer->peer
                                 ? transfer->peer
                                 : RECORD_ANY;
}

/* Returns NULL once there are too many. */
static const struct pattern *pattern_of(struct null_peers *null_peers, const struct transfer *null)
{
    struct pattern *pattern = null_peers->patterns;
    for (; pattern < null_peers->patterns + null_peers->pattern_count; pattern++)
        if (is_like(&pattern->like, null) && pattern->like.tag == null->tag &&
            pattern->like.site == null->site)
            return pattern;
    if (null_peers->pattern_count == MAX_PATTERNS)
        return NULL;
    null_peers->pattern_count++;
    *pattern = (struct pattern){ *null, g_hash_table_new(NULL, NULL), g_hash_table_new(NULL, NULL),
                                 .only_peer = RECORD_NONE };
    for (int rank = 0; rank < null_peers->state->size; rank++) {
        g_autoptr(GArray) transfers =
            transfers_new(snapshot_rank(null_peers->state->snapshot, rank), &(guint){ 0 });
        FOR_EACH (const struct transfer, transfer, transfers)
            add_to_pattern(pattern, rank, transfer);
    }
    return pattern;
}

static bool has_transfer(const GArray *transfers, const struct transfer *like, int peer, bool from_its_line)
{
    FOR_EACH (const struct transfer, transfer, transfers)
        if (transfer->peer == peer && is_like(transfer, like) &&
            (!from_its_line || transfer->site == like->site))
            return true;
    return false;
}

/* Counts the line's offsets, other than `except`, at which the rank has no peer. Stores the last. */
static int count_unused_offsets(const struct pattern *pattern, const GArray *transfers, int rank, int except,
                                int *offset_ret)
{
    int count = 0;
    GHashTableIter offsets;
    g_hash_table_iter_init(&offsets, pattern->offsets);
    for (void *key; g_hash_table_iter_next(&offsets, &key, NULL);) {
        int offset = GPOINTER_TO_INT(key);
        if (offset != except &&
            (rank + offset < 0 || !has_transfer(transfers, &pattern->like, rank + offset, true))) {
            *offset_ret = offset;
            count++;
        }
    }
    return count;
}

/* If the partner has made the awaited transfer before, the same line must have changed its peer since. A line
 * that serves several offsets may always have alternated, unless it made two real transfers in a row. */
static bool has_replaced(const struct partner *partner, const struct transfer *null, int waiter,
                         bool serves_several)
{
    int real = 0;
    for (guint i = 0; i < partner->in_order; i++) {
        const struct transfer *transfer = &g_array_index(partner->transfers, struct transfer, i);
        if (!is_like(transfer, null))
            continue;
        if (transfer->peer == waiter && (transfer < null || transfer->site != null->site))
            return false;
        if (transfer->peer == RECORD_NONE && transfer->site == null->site && real > 0)
            return false;
        real += transfer->peer == waiter;
    }
    return !has_transfer(partner->transfers, null, waiter, false) ||
           (serves_several ? real > 1 : has_transfer(partner->transfers, null, waiter, true));
}

/* Whether the line named MPI_PROC_NULL twice in one round, as it does along a dimension of one. A round ends
 * with each transfer to one of its real peers. */
static bool has_two_in_a_round(const struct partner *partner, const struct transfer *null)
{
    int marker = RECORD_NONE, nulls = 0;
    for (guint i = 0; i < partner->in_order && nulls < 2; i++) {
        const struct transfer *transfer = &g_array_index(partner->transfers, struct transfer, i);
        if (!is_like(transfer, null) || transfer->site != null->site)
            continue;
        marker = marker == RECORD_NONE ? transfer->peer : marker;
        nulls = transfer->peer == RECORD_NONE ? nulls + 1 : transfer->peer == marker ? 0 : nulls;
    }
    return nulls >= 2;
}

static bool has_message_like(const struct wait_state *state, const struct dependency *dep)
{
    FOR_EACH (const struct envelope, message, unreceived_incoming(state->unreceived, dep->rank))
        if (message->comm_id == dep->comm_id && message->tag == dep->tag && envelope_unmatched(message) > 0)
            return true;
    return false;
}

/* The partner is at an edge, and the rank that waits is at the opposite one but knows of no edge. Next to the
 * partner, it may as well have mistaken the direction, and then it has its other neighbour's message. */
static bool wraps_around(const struct wait_state *state, const struct dependency *dep, const GArray *waiters,
                         const struct transfer *null, int offset, int edge_offset)
{
    struct transfer opposite = *null;
    opposite.kind = null->kind == OPERATION_SEND ? OPERATION_RECEIVE : OPERATION_SEND;
    return dep->peer >= 0 && edge_offset != 0 && offset / edge_offset < 0 && offset % edge_offset == 0 &&
           !has_transfer(waiters, null, RECORD_NONE, false) &&
           !has_transfer(waiters, &opposite, RECORD_NONE, false) &&
           (offset != -edge_offset || !has_message_like(state, dep));
}

static bool stands_for_waiter(const struct wait_state *state, const struct pattern *pattern,
                              const struct dependency *dep, const struct partner *partner,
                              const struct transfer *null)
{
    guint offsets = g_hash_table_size(pattern->offsets);
    bool has_one_peer = pattern->only_peer == dep->rank, serves_several = offsets > 1 && !has_one_peer;
    if (!has_replaced(partner, null, dep->rank, serves_several))
        return false;
    if (has_one_peer || (offsets == 0 && !pattern->has_other_lines))
        return true;
    int offset = dep->rank - partner->rank, edge_offset = 0;
    bool line_serves_it = g_hash_table_contains(pattern->offsets, GINT_TO_POINTER(offset));
    if (offsets > MAX_OFFSETS || (serves_several && has_two_in_a_round(partner, null)) ||
        (!line_serves_it && g_hash_table_contains(pattern->other_offsets, GINT_TO_POINTER(offset))))
        return false;
    /* Along a dimension of one, even a rank that has all its neighbours names MPI_PROC_NULL. */
    g_autoptr(GArray) waiters = transfers_new(snapshot_rank(state->snapshot, dep->rank), &(guint){ 0 });
    if (has_transfer(waiters, null, RECORD_NONE, true) &&
        count_unused_offsets(pattern, waiters, dep->rank, 0, &edge_offset) == 0)
        return false;
    int unused = count_unused_offsets(pattern, partner->transfers, partner->rank, offset, &edge_offset);
    return unused == 0 ||
           (unused == 1 && !line_serves_it && wraps_around(state, dep, waiters, null, offset, edge_offset));
}

bool null_peers_find(struct null_peers *null_peers, const struct dependency *dep, int rank,
                     struct transfer *ret)
{
    const struct wait_state *state = null_peers->state;
    if (!names_null_peer(snapshot_rank(state->snapshot, rank)))
        return false;
    guint in_order;
    g_autoptr(GArray) transfers = transfers_new(snapshot_rank(state->snapshot, rank), &in_order);
    struct partner partner = { rank, transfers, in_order };
    struct transfer awaited = { dep->kind == DEP_RECEIVE ? OPERATION_SEND : OPERATION_RECEIVE, dep->comm_id,
                                .tag = dep->tag };
    FOR_EACH (const struct transfer, null, transfers) {
        /* A pattern costs a pass over all ranks, so the partner's own calls are asked first. */
        if (null->peer != RECORD_NONE || !is_like(null, &awaited) ||
            !has_replaced(&partner, null, dep->rank, false))
            continue;
        const struct pattern *pattern = pattern_of(null_peers, null);
        if (pattern && stands_for_waiter(state, pattern, dep, &partner, null)) {
            *ret = *null;
            return true;
        }
    }
    return false;
}

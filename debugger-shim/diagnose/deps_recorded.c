#include "diagnose/deps_recorded.h"

#include "diagnose/collective_proof.h"
#include "diagnose/collectives.h"
#include "diagnose/locks.h"
#include "snapshot/call_kinds.h"

/* `must_wait` says that MPI's rules forbid the operation to complete without its partner. */
static void set_p2p_status(struct wait_state *state, struct dependency *dep, enum match match, bool must_wait)
{
    dep->awaited = dep->peer != RECORD_ANY ? wait_state_single_rank(state, dep->peer)
                                           : index_peers(state->index, dep->rank, dep->context);
    if (match == MATCH_NONE_RENDEZVOUS || (match == MATCH_NONE && must_wait))
        dep_set_proven(dep, dep->awaited);
    else
        dep->status = match == MATCH_FOUND    ? NOT_BLOCKED
                      : match == MATCH_UNSURE ? MAYBE_BLOCKED
                                              : BLOCKED_UNPROVEN;
    state->needs_library_queues |= match == MATCH_UNSURE;
}

static void fill_p2p_dependency(struct wait_state *state, struct dependency *dep,
                                const struct record_operation *operation)
{
    bool sends = operation->kind == OPERATION_SEND;
    if (operation->flags & OPERATION_UNREADY) {
        dep->kind = DEP_PARTITIONS;
        dep->awaited = wait_state_single_rank(state, dep->rank);
        dep_set_proven(dep, dep->awaited);
        return;
    }
    dep->kind = dep->context->kind == CONTEXT_WINDOW ? DEP_EPOCH : sends ? DEP_SEND : DEP_RECEIVE;
    bool must_wait = sends ? operation->flags & OPERATION_SYNCHRONOUS : !(operation->flags & OPERATION_LAZY);
    set_p2p_status(state, dep, matching_result(state->matching, dep->rank, operation), must_wait);
}

/* The partner may be in another world, or in a communicator whose members we do not know. */
static bool has_unknown_partner(struct wait_state *state, int rank, const struct record_context *context,
                                const struct record_operation *operation)
{
    bool names_peer = operation->kind != OPERATION_COLLECTIVE && operation->peer >= 0;
    if (!context || names_peer)
        return !context;
    return (context->flags & CONTEXT_FOREIGN) || !index_members(state->index, rank, context)->is_known;
}

static struct dependency dep_of_operation(struct wait_state *state, int rank,
                                          const struct record_operation *operation)
{
    const struct record_context *context =
        rank_context(snapshot_rank(state->snapshot, rank), operation->context);
    struct dependency dep = { DEP_LOCAL,
                              NOT_BLOCKED,
                              rank,
                              operation->call,
                              operation->site,
                              context ? context->id : 0,
                              context,
                              .peer = operation->peer,
                              .tag = operation->tag,
                              .bytes = operation->bytes };
    if (operation->kind == OPERATION_OPAQUE || (operation->flags & OPERATION_CANCELLED))
        return dep;
    if (has_unknown_partner(state, rank, context, operation)) {
        dep.kind = DEP_UNKNOWN;
        dep.status = MAYBE_BLOCKED;
    } else if (operation->kind == OPERATION_COLLECTIVE) {
        collective_fill_dependency(state, &dep, operation);
        collective_prove(state, &dep, operation);
    } else if (operation->kind == OPERATION_LOCK) {
        locks_fill_dependency(state, &dep, operation);
    } else {
        fill_p2p_dependency(state, &dep, operation);
    }
    return dep;
}

static bool is_buffered(const struct record_send *send)
{
    return (send->flags & OPERATION_BUFFERED) && send->peer >= 0;
}

/* If the receiver has dropped its record of the communicator, the message counts cannot tell whether a send
 * was received. With `suspects_uncounted`, such a send is taken as unsure if it is large. */
static enum match match_buffered(const struct wait_state *state, int rank, const struct record_send *send,
                                 bool suspects_uncounted)
{
    const struct record_context *context = rank_context(snapshot_rank(state->snapshot, rank), send->context);
    const struct envelope *envelope =
        unreceived_find(state->unreceived, send->peer, context->id, rank, send->tag);
    if (matching_result_of_last_send(state->matching, rank, send) == MATCH_NONE_RENDEZVOUS)
        return MATCH_NONE_RENDEZVOUS;
    if (envelope && envelope_unmatched(envelope) > 0)
        return envelope->is_ambiguous ? MATCH_UNSURE : MATCH_NONE_YET;
    bool is_suspect = suspects_uncounted && send->bytes > SURELY_EAGER_BYTES &&
                      unreceived_coverage(state->unreceived, rank, context, rank, send->peer) == LISTED_SOME;
    return is_suspect ? MATCH_UNSURE : MATCH_FOUND;
}

/* Adds the dependencies of a call that waits for the attached buffer to empty. The recorder remembers only
 * the latest sends, so one local dependency stands for the older ones. */
static void add_buffered_sends(struct wait_state *state, int i, const struct record_operation *flush,
                               GArray *deps)
{
    const struct rank *rank = snapshot_rank(state->snapshot, i);
    struct dependency older = { DEP_LOCAL, NOT_BLOCKED, .rank = i };
    g_array_append_val(deps, older);
    bool some_unmatched = false;
    FOR_EACH (const struct record_send, send, rank->queues.record[RECORD_SENDS])
        some_unmatched |= is_buffered(send) && match_buffered(state, i, send, false) != MATCH_FOUND;
    FOR_EACH (const struct record_send, send, rank->queues.record[RECORD_SENDS]) {
        if (!is_buffered(send))
            continue;
        const struct record_context *context = rank_context(rank, send->context);
        struct dependency dep = { DEP_SEND,         NOT_BLOCKED,         i,       send->call,
                                  send->site,       context->id,         context, .peer = send->peer,
                                  .tag = send->tag, .bytes = send->bytes };
        enum match match = match_buffered(state, i, send, !some_unmatched);
        set_p2p_status(state, &dep, flush->flags & OPERATION_LAZY ? MIN(match, MATCH_NONE_YET) : match,
                       false);
        g_array_append_val(deps, dep);
    }
}

static bool is_complete(const struct rank *rank, const struct record_operation *operation)
{
    const struct record_context *context = rank_context(rank, operation->context);
    bool has_peer = operation->kind == OPERATION_SEND || operation->kind == OPERATION_RECEIVE ||
                    operation->kind == OPERATION_PROBE || operation->kind == OPERATION_LOCK;
    bool has_null_peer =
        has_peer && operation->peer == RECORD_NONE && context && !(context->flags & CONTEXT_FOREIGN);
    return has_null_peer || (operation->flags & (OPERATION_DONE | OPERATION_BUFFERED));
}

static void add_operation(struct wait_state *state, int rank, const struct wait *wait,
                          const struct record_operation *operation)
{
    bool complete = is_complete(snapshot_rank(state->snapshot, rank), operation);
    if (complete && wait->mode != WAITS_FOR_ANY)
        return;
    if (operation->kind == OPERATION_DRAIN) {
        add_buffered_sends(state, rank, operation, wait->deps);
        return;
    }
    struct dependency dep = complete ? (struct dependency){ DEP_LOCAL, NOT_BLOCKED, .rank = rank }
                                     : dep_of_operation(state, rank, operation);
    g_array_append_val(wait->deps, dep);
    /* A generalized request has a poll function, and a freed communicator's last request runs its delete
     * callbacks. Both are the program's code, and run within the wait. */
    bool may_free_comm = dep.context && (dep.context->flags & CONTEXT_FREED) && dep.status != BLOCKED_PROVEN;
    if ((operation->kind == OPERATION_OPAQUE || may_free_comm) && call_kind_of(wait->call) == CALL_WAIT_ALL)
        rank_state_set_can_act(&state->ranks[rank], CAN_ACT_IN_CALLBACK);
}

static void add_posted(struct wait_state *state, int rank, const struct record_operation *receive)
{
    struct dependency dep = dep_of_operation(state, rank, receive);
    if (dep.kind == DEP_RECEIVE && dep.status != NOT_BLOCKED)
        wait_state_add_posted(state, &dep);
}

void deps_from_record(struct wait_state *state, int i)
{
    const struct rank *rank = snapshot_rank(state->snapshot, i);
    FOR_EACH (const struct record_operation, operation, rank->queues.record[RECORD_OPERATIONS]) {
        const struct wait *wait = rank_state_find_wait(&state->ranks[i], operation->waiter);
        if (wait)
            add_operation(state, i, wait, operation);
        else if (operation->kind == OPERATION_RECEIVE && !is_complete(rank, operation))
            add_posted(state, i, operation);
    }
    FOR_EACH (const struct wait, wait, state->ranks[i].waits) {
        enum call_kind kind = call_kind_of(wait->call);
        if (kind != CALL_INIT && kind != CALL_END_SESSION)
            continue;
        struct dependency dep = kind == CALL_INIT
                                    ? wait_state_init_dependency(state, i)
                                    : (struct dependency){ DEP_LOCAL, BLOCKED_UNPROVEN, .rank = i };
        g_array_append_val(wait->deps, dep);
    }
}

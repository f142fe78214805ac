#include "diagnose/deps_from_stack.h"

#include "common/hash3.h"
#include "diagnose/collectives.h"
#include "snapshot/call_kinds.h"

/* The sequence numbers of recorded collectives begin at 1. */
enum { INFERRED_SEQ = 0 };

/* The members of a communicator. If they cannot be read, we assume the whole world. */
static const rankset *members_of(struct wait_state *state, int rank, uint64_t id)
{
    const struct queue_comm *comm = index_comm_with_members(state->index, rank, id);
    if (!comm)
        return wait_state_world(state, rank);
    bool is_new;
    rankset *members = wait_state_cached_set(state, SET_COMM, id, 0, &is_new);
    if (is_new)
        index_add_comm_members(comm, members);
    rankset_add(members, rank);
    return members;
}

static struct dependency dep_of_entry(int rank, enum dependency_kind kind, const struct queue_entry *entry)
{
    return (struct dependency){ kind,
                                MAYBE_BLOCKED,
                                rank,
                                .comm_id = entry->comm_id,
                                .comm_name = entry->comm_name,
                                .peer = entry->flags & MQSX_PEER_UNREAD ? RECORD_NONE : entry->peer,
                                .tag = entry->flags & MQSX_TAG_UNREAD ? RECORD_NONE : entry->tag,
                                .bytes = entry->flags & MQSX_BYTES_UNREAD ? -1 : entry->bytes };
}

static void add_p2p(struct wait_state *state, GArray *deps, struct dependency dep)
{
    dep.awaited =
        dep.peer >= 0 ? wait_state_single_rank(state, dep.peer) : members_of(state, dep.rank, dep.comm_id);
    g_array_append_val(deps, dep);
}

static void add_listed(struct wait_state *state, int rank, mqs_op_class op_class, GArray *deps)
{
    enum dependency_kind kind = op_class == mqs_pending_sends ? DEP_SEND : DEP_RECEIVE;
    FOR_EACH (const struct queue_entry, entry,
              snapshot_rank(state->snapshot, rank)->queues.of[op_class].entries)
        if (!(entry->flags & MQSX_INTERNAL) && entry->status == mqs_st_pending)
            add_p2p(state, deps, dep_of_entry(rank, kind, entry));
}

/* Some libraries keep no list of sends, but the receiver's queue shows a send that waits for it. */
static void add_sends(struct wait_state *state, int rank, GArray *deps)
{
    guint before = deps->len;
    add_listed(state, rank, mqs_pending_sends, deps);
    const GPtrArray *outgoing = deps->len == before ? state->ranks[rank].outgoing : NULL;
    for (guint i = 0; outgoing && i < outgoing->len; i++) {
        const struct envelope *envelope = outgoing->pdata[i];
        if (envelope->arrived && (envelope->arrived->flags & MQSX_AWAITS_RECEIVER)) {
            struct dependency dep = dep_of_entry(rank, DEP_SEND, envelope->arrived);
            dep.peer = envelope->to;
            add_p2p(state, deps, dep);
        }
    }
}

/* A collective's own messages show its communicator. A wildcard receive may be one that the library always
 * keeps posted, so the caller first asks for a `lowest_peer` of 0. */
static const struct queue_entry *internal_entry(const struct wait_state *state, int rank, int lowest_peer)
{
    static const mqs_op_class classes[] = { mqs_pending_receives, mqs_pending_sends };
    for (size_t i = 0; i < G_N_ELEMENTS(classes); i++)
        FOR_EACH (const struct queue_entry, entry,
                  snapshot_rank(state->snapshot, rank)->queues.of[classes[i]].entries)
            if ((entry->flags & MQSX_INTERNAL) && entry->peer >= lowest_peer &&
                index_listed_comm(state->index, rank, entry->comm_id))
                return entry;
    return NULL;
}

/* Without a list of communicators, the world's number stands in for the id. */
static uint64_t world_comm_id(const struct rank *rank)
{
    FOR_EACH (const struct queue_comm, comm, rank->queues.comms)
        if (g_strcmp0(comm->name, "MPI_COMM_WORLD") == 0)
            return comm->id;
    return (uint64_t)rank->id.world;
}

static void add_collective(struct wait_state *state, int i, const struct wait *wait, bool is_collective_call)
{
    const struct queue_entry *entry = internal_entry(state, i, 0)
                                          ?: is_collective_call ? internal_entry(state, i, RECORD_ANY)
                                                                : NULL;
    if (!entry && !is_collective_call)
        return;
    struct dependency dep = { DEP_COLLECTIVE, MAYBE_BLOCKED, i, is_collective_call ? wait->call : NULL,
                              .bytes = -1 };
    dep.comm_id = entry ? entry->comm_id : world_comm_id(snapshot_rank(state->snapshot, i));
    dep.comm_name = entry ? entry->comm_name : NULL;
    dep.peer = entry ? entry->peer : RECORD_NONE;
    g_array_append_val(wait->deps, dep);
}

/* A blocking call waits only for the last receive that was posted on its communicator. */
static void move_to_posted(struct wait_state *state, GArray *deps, bool waits_for_last)
{
    guint kept = 0;
    for (guint i = 0; i < deps->len; i++) {
        const struct dependency *dep = &g_array_index(deps, struct dependency, i);
        if (!waits_for_last || (i + 1 < deps->len && dep[1].comm_id == dep->comm_id))
            wait_state_add_posted(state, dep);
        else
            g_array_index(deps, struct dependency, kept++) = *dep;
    }
    g_array_set_size(deps, kept);
}

/* Open MPI's ob1 lists a blocking probe among the receives, as the only one that has no size. */
static void add_probes(struct wait_state *state, int rank, GArray *deps)
{
    FOR_EACH (const struct queue_entry, entry,
              snapshot_rank(state->snapshot, rank)->queues.of[mqs_pending_receives].entries)
        if ((entry->sources & MQSX_FROM_OB1) && (entry->flags & MQSX_BYTES_UNREAD) &&
            !(entry->flags & MQSX_INTERNAL) && entry->status == mqs_st_pending)
            add_p2p(state, deps, dep_of_entry(rank, DEP_RECEIVE, entry));
}

static void infer_wait(struct wait_state *state, int rank, const struct wait *wait)
{
    enum call_kind kind = call_kind_of(wait->call);
    bool completes_requests =
        kind == CALL_WAIT_ALL || kind == CALL_WAIT_ANY || kind == CALL_POLL || !wait->call;
    bool blocks_to_receive = kind == CALL_RECEIVE || kind == CALL_SEND_RECEIVE;
    add_listed(state, rank, mqs_pending_receives, wait->deps);
    if (!completes_requests)
        move_to_posted(state, wait->deps, blocks_to_receive);
    if (kind == CALL_PROBE)
        add_probes(state, rank, wait->deps);
    if (completes_requests || kind == CALL_SEND || kind == CALL_SEND_RECEIVE)
        add_sends(state, rank, wait->deps);
    if (completes_requests || kind == CALL_COLLECTIVE)
        add_collective(state, rank, wait, kind == CALL_COLLECTIVE);
    if (wait->deps->len > 0 || wait->mode == WAITS_IN_FINALIZE || kind == CALL_END_SESSION)
        return;
    /* A probe that has ignored some message is more likely wrong itself than waiting for a late rank. */
    bool has_other_messages = kind == CALL_PROBE && unreceived_incoming(state->unreceived, rank);
    struct dependency dep =
        kind == CALL_INIT
            ? wait_state_init_dependency(state, rank)
            : (struct dependency){ DEP_UNKNOWN, MAYBE_BLOCKED, rank,
                                   .awaited = has_other_messages ? NULL : wait_state_world(state, rank) };
    g_array_append_val(wait->deps, dep);
}

void deps_from_stack(struct wait_state *state, int rank)
{
    FOR_EACH (const struct wait, wait, state->ranks[rank].waits)
        infer_wait(state, rank, wait);
}

/* All but the root may leave a gather or a reduction early. If one has left its message behind, then only the
 * members whose messages are awaited are known to be absent. */
static void excuse_early_leavers(const struct wait_state *state, struct collective *collective)
{
    g_autoptr(rankset) senders = rankset_new(), peers = rankset_new(), awaited = rankset_new(),
                       left = rankset_new();
    FOR_EACH_RANK (member, collective->members) {
        FOR_EACH (const struct queue_entry, entry,
                  snapshot_rank(state->snapshot, member)->queues.of[mqs_unexpected_messages].entries)
            if ((entry->flags & MQSX_INTERNAL) && entry->comm_id == collective->comm_id && entry->peer >= 0)
                rankset_append_unsorted(senders, entry->peer);
        FOR_EACH_DEP (dep, &state->ranks[member])
            if (dep->kind == DEP_COLLECTIVE && dep->comm_id == collective->comm_id && dep->peer >= 0)
                rankset_append_unsorted(peers, dep->peer);
    }
    rankset_normalize(senders);
    rankset_normalize(peers);
    rankset_add_common(awaited, peers, collective->absent);
    rankset_add_common(left, senders, collective->absent);
    if (awaited->len == 0 || left->len == 0 || rankset_overlaps(awaited, left))
        return;
    g_array_set_size(collective->missing, 0);
    rankset_add_difference(collective->missing, collective->absent, left);
    g_array_set_size(collective->absent, 0);
    rankset_add_all(collective->absent, awaited);
}

static struct collective *infer_collective(struct wait_state *state, const struct dependency *first)
{
    struct collective *collective = collective_new(state, first->comm_id, INFERRED_SEQ);
    rankset_add_all(collective->members, members_of(state, first->rank, first->comm_id));
    FOR_EACH_RANK (member, collective->members) {
        FOR_EACH_DEP (dep, &state->ranks[member]) {
            if (dep->kind == DEP_COLLECTIVE && dep->comm_id == first->comm_id) {
                rankset_add(collective->inside, member);
                collective_add_member(
                    collective, member,
                    &(struct record_step){ .root = RECORD_NONE, .bytes = -1, .call = dep->call });
            }
        }
        if (!rankset_has(collective->inside, member)) {
            rankset_add(collective->absent, member);
            rankset_add(collective->missing, member);
        }
    }
    if (collective->call_groups->len == 1 && (call_info_of(first->call)->traits & TO_ROOT))
        excuse_early_leavers(state, collective);
    return collective;
}

void deps_infer_collectives(struct wait_state *state)
{
    for (int rank = 0; rank < state->size; rank++) {
        FOR_EACH (const struct wait, wait, state->ranks[rank].waits) {
            FOR_EACH (struct dependency, dep, wait->deps) {
                if (dep->kind != DEP_COLLECTIVE || dep->collective)
                    continue;
                dep->collective = hash3_get(state->collectives, dep->comm_id, INFERRED_SEQ, 0)
                                      ?: infer_collective(state, dep);
                /* While some are absent, others in a different call may simply have run ahead. */
                const rankset *absent = dep->collective->absent;
                dep->awaited = absent->len > 0 ? absent : collective_awaited_by(dep->collective, rank);
                /* An intercommunicator lists only its own side. */
                if (dep->awaited->len == 0 && dep->peer >= 0 &&
                    !rankset_has(dep->collective->members, dep->peer))
                    dep->awaited = wait_state_single_rank(state, dep->peer);
                if (dep->awaited->len == 0) {
                    dep->status = NOT_BLOCKED;
                    dep->awaited = dep->collective->members;
                }
            }
        }
    }
}

/* A proof has two halves. First, some member is behind: it has made no call that MPI could pair with ours.
 * Second, our call needs that member, either by the MPI standard or as the library's queues show.
 *
 * The first half takes care, because libraries do not check that members call collectives in the same order.
 * In a program that breaks that rule, our third collective may complete with the messages of their second. */
#include "diagnose/collective_proof.h"

#include "diagnose/collectives.h"
#include "snapshot/call_kinds.h"

/* Each distinct history of calls costs a pass over the members, and every rank could have its own. */
enum { MAX_HISTORIES = 16 };

/* A library pairs collectives by the tags of their messages. Each blocking call has a tag of its own, but
 * nonblocking ones may all take the next free one. */
static bool may_share_tags(const char *a, const char *b)
{
    return g_strcmp0(a, b) == 0 || (call_info_of(a)->is_nonblocking && call_info_of(b)->is_nonblocking);
}

/* Whether a library may build either call from the other, as it builds a constructor from reductions. */
static bool may_be_built_from(const struct record_context *context, const char *call, const char *other)
{
    const struct call_info *a = call_info_of(call), *b = call_info_of(other);
    if (context->kind != CONTEXT_COMMUNICATOR)
        return !((a->closes_file || b->closes_file) && ((a->traits | b->traits) & FILE_ACCESS));
    if ((a->frees_comm && !(a->traits & DISCONNECTS)) || (b->frees_comm && !(b->traits & DISCONNECTS)))
        return false;
    if (a->is_blocking_barrier || b->is_blocking_barrier)
        return (a->traits | b->traits) & DISCONNECTS;
    if (!a->only_moves_data || !b->only_moves_data)
        return true;
    /* MPI_Allreduce may begin with an MPI_Reduce, and MPI_Allgather with an MPI_Gather. */
    unsigned directions = (a->traits | b->traits) & (ALL_TO_ALL | FROM_ROOT | TO_ROOT);
    return directions == (ALL_TO_ALL | TO_ROOT) && !a->is_nonblocking && !b->is_nonblocking;
}

/* Our call, which the other members' calls are compared with. */
struct comparison {
    struct wait_state *state;
    const struct dependency *dep;
    uint64_t seq;
    bool same_root_only; /* our call needs only its root, so calls with another root do not count */
};

static const struct record_step *step_of(const struct comparison *comparison, int rank, uint64_t seq)
{
    return index_step(comparison->state->index, rank, comparison->dep->comm_id, seq);
}

static int root_of(const struct comparison *comparison, int rank, const struct record_step *step)
{
    struct wait_state *state = comparison->state;
    const struct dependency *dep = comparison->dep;
    return step->root < 0
               ? RECORD_NONE
               : index_member_at(state->index, index_members(state->index, dep->rank, dep->context), rank,
                                 index_context(state->index, rank, dep->comm_id), step->root);
}

/* Finds the last collective before ours up to which the member made the same calls as we did. Returns false
 * if the recorder of either has dropped it. */
static bool find_last_agreement(const struct comparison *comparison, int member, uint64_t member_steps,
                                uint64_t *ret)
{
    for (*ret = MIN(comparison->seq - 1, member_steps); *ret > 0; --*ret) {
        const struct record_step *ours = step_of(comparison, comparison->dep->rank, *ret),
                                 *theirs = step_of(comparison, member, *ret);
        if (!ours || !theirs || ours->history == theirs->history)
            return ours && theirs;
    }
    return true;
}

/* Whether the library waits for one internal message while another, with a different tag, lies unreceived. */
static bool has_unpaired_message(const struct rank *rank, uint64_t id)
{
    const struct queue_entry *awaited = NULL;
    FOR_EACH (const struct queue_entry, entry, rank->queues.of[mqs_pending_receives].entries)
        if ((entry->flags & MQSX_INTERNAL) && entry->comm_id == id && entry->peer >= 0)
            awaited = entry;
    FOR_EACH (const struct queue_entry, entry,
              awaited ? rank->queues.of[mqs_unexpected_messages].entries : NULL)
        if ((entry->flags & MQSX_INTERNAL) && entry->comm_id == id && entry->tag != awaited->tag)
            return true;
    return false;
}

/* A call that only moves data can be a part of another only if it has the same size and operation. */
static bool moves_other_data(const struct record_step *a, const struct record_step *b)
{
    return call_info_of(a->call)->only_moves_data && call_info_of(b->call)->only_moves_data &&
           a->bytes >= 0 && b->bytes >= 0 && (a->reduction != b->reduction || a->bytes != b->bytes);
}

/* Whether some member's queues show that the library did not pair the members' different calls. */
static bool is_seen_unpaired(const struct comparison *comparison)
{
    struct collective *collective = comparison->dep->collective;
    if (!collective->has_checked_unpaired)
        FOR_EACH_RANK (member, collective->members)
            collective->is_seen_unpaired |= has_unpaired_message(
                snapshot_rank(comparison->state->snapshot, member), comparison->dep->comm_id);
    collective->has_checked_unpaired = true;
    return collective->is_seen_unpaired;
}

enum { UNCOUNTABLE = -1 };

/* A library may pair nonblocking calls by their order alone, or only those of one name. */
enum pairing { IN_ORDER, BY_NAME };

/* Counts the rank's collectives, after `after` and up to `last`, that could pair with ours. Returns
 * UNCOUNTABLE if one is no longer recorded, or if it may contain a call like ours. */
static int count_pairable_steps(const struct comparison *comparison, int rank, uint64_t after, uint64_t last,
                                enum pairing pairing)
{
    const struct dependency *dep = comparison->dep;
    const struct record_step *ours = step_of(comparison, dep->rank, comparison->seq);
    const char *call = ours->call;
    int count = 0;
    for (uint64_t seq = last; seq > after; seq--) {
        const struct record_step *step = step_of(comparison, rank, seq);
        if (!step)
            return UNCOUNTABLE;
        if (!may_share_tags(step->call, call)) {
            if (rank != dep->rank && may_be_built_from(dep->context, step->call, call) &&
                !moves_other_data(step, ours) && !(seq == comparison->seq && is_seen_unpaired(comparison)))
                return UNCOUNTABLE;
        } else if (g_strcmp0(step->call, call) != 0) {
            count += pairing == IN_ORDER;
        } else if (!comparison->same_root_only || root_of(comparison, rank, step) == dep->peer) {
            count++;
        }
    }
    return count;
}

/* The weaker check, for a member that is too far behind for the two histories to be compared. */
static bool is_in_pairable_collective(const struct comparison *comparison, int member)
{
    const struct rank *rank = snapshot_rank(comparison->state->snapshot, member);
    const char *call = comparison->dep->call;
    FOR_EACH (const struct record_operation, operation, rank->queues.record[RECORD_OPERATIONS])
        if (operation->kind == OPERATION_COLLECTIVE && rank_context(rank, operation->context) &&
            rank_context(rank, operation->context)->id == comparison->dep->comm_id &&
            (may_share_tags(operation->call, call) ||
             may_be_built_from(comparison->dep->context, operation->call, call)))
            return true;
    return false;
}

/* The first half of the proof. It returns false when in doubt. */
static bool is_behind(const struct comparison *comparison, int member)
{
    const struct dependency *dep = comparison->dep;
    enum member_status status = index_member_status(comparison->state->index, member, dep->context);
    if (status != MEMBER_KNOWN)
        return status == MEMBER_UNUSED;
    const struct record_context *row = index_context(comparison->state->index, member, dep->comm_id);
    uint64_t steps = row->steps, agreed;
    /* Libraries return at once from a collective without data, so a member may have skipped one unharmed. */
    uint64_t skipped = minus_or_zero(dep->context->empty_steps, row->empty_steps);
    if (skipped > 0 && steps + skipped >= comparison->seq)
        return false;
    if (!step_of(comparison, dep->rank, comparison->seq) ||
        !find_last_agreement(comparison, member, steps, &agreed))
        return steps < comparison->seq && !dep->collective->diverged &&
               !is_in_pairable_collective(comparison, member);
    /* Since they last agreed, the member must have made fewer calls like ours, under either pairing. */
    for (enum pairing pairing = IN_ORDER; agreed != steps && pairing <= BY_NAME; pairing++) {
        int ours = count_pairable_steps(comparison, dep->rank, agreed, comparison->seq, pairing),
            theirs = count_pairable_steps(comparison, member, agreed, steps, pairing);
        if (theirs == UNCOUNTABLE || theirs >= ours)
            return false;
    }
    return true;
}

/* NULL when none is behind. On an intercommunicator, the standard speaks only of the other side. */
static const rankset *members_behind(const struct comparison *comparison, bool peers_only)
{
    struct wait_state *state = comparison->state;
    const struct dependency *dep = comparison->dep;
    const rankset *members =
        peers_only ? index_peers(state->index, dep->rank, dep->context) : dep->collective->members;
    const struct record_step *step = step_of(comparison, dep->rank, comparison->seq);
    bool is_new;
    rankset *behind =
        wait_state_cached_set(state, SET_BEHIND, record_hash((uintptr_t)dep->collective) ^ (uintptr_t)members,
                              (int64_t)((step ? step->history : 0) + dep->context->empty_steps), &is_new);
    if (is_new && dep->collective->histories_tried++ < MAX_HISTORIES)
        FOR_EACH_RANK (member, members)
            if (is_behind(comparison, member))
                rankset_add(behind, member);
    return behind->len > 0 ? behind : NULL;
}

/* Members that disagree on the root may still get data from a second rank that takes itself for the root. */
static bool has_another_root(const struct dependency *dep)
{
    FOR_EACH (const struct call_group, call_group, dep->collective->call_groups)
        if (call_group->is_overflow || (call_group->step.root >= 0 && call_group->step.root != dep->peer &&
                                        (call_info_of(call_group->step.call)->traits & FROM_ROOT) &&
                                        rankset_has(call_group->ranks, call_group->step.root)))
            return true;
    return false;
}

/* The members that are behind, and whose arrival or data the call needs on any MPI. NULL for none. */
static const rankset *required_by_standard(struct comparison comparison, uint32_t flags)
{
    const struct dependency *dep = comparison.dep;
    /* The two leaders must learn each other's group. */
    bool leaders_meet = dep->context->kind == CONTEXT_MEETING && call_info_of(dep->call)->connects_leaders;
    if ((flags & OPERATION_NEEDS_ALL) || leaders_meet)
        return members_behind(&comparison, true);
    comparison.same_root_only = true;
    bool lacks_root = (flags & OPERATION_NEEDS_PEER) && dep->peer >= 0 && !has_another_root(dep) &&
                      is_behind(&comparison, dep->peer);
    return lacks_root ? wait_state_single_rank(comparison.state, dep->peer) : NULL;
}

enum traffic { NO_TRAFFIC, TRAFFIC_ON_COMM, ALL_TRAFFIC };

/* Which of the library's internal messages must be this collective's, and not another operation's. */
static enum traffic own_traffic(const struct rank *rank, const struct record_operation *collective)
{
    enum traffic own = ALL_TRAFFIC;
    FOR_EACH (const struct record_operation, other, rank->queues.record[RECORD_OPERATIONS]) {
        const struct record_context *context = rank_context(rank, other->context);
        if (other == collective ||
            (other->kind <= OPERATION_PROBE && context && context->kind == CONTEXT_COMMUNICATOR))
            continue;
        bool is_elsewhere = context && other->context != collective->context &&
                            (context->kind == CONTEXT_WINDOW || (context->kind == CONTEXT_COMMUNICATOR &&
                                                                 call_info_of(other->call)->only_moves_data));
        own = MIN(own, is_elsewhere ? TRAFFIC_ON_COMM : NO_TRAFFIC);
    }
    return own;
}

/* Files and windows send ordinary messages, on communicators that only the library knows. */
static bool is_internal_receive(const struct wait_state *state, int i, const struct queue_entry *entry)
{
    bool may_be_freed_request = rank_has_flag(snapshot_rank(state->snapshot, i), PROCESS_UNLISTED_RECEIVES);
    return entry->status == mqs_st_pending && entry->peer >= 0 &&
           !(entry->sources & (MQSX_FROM_RECORDER | MQSX_FROM_OTHER_DLL)) &&
           ((entry->flags & MQSX_INTERNAL) ||
            (!may_be_freed_request && !index_context(state->index, i, entry->comm_id)));
}

GHashTable *collective_index_rendezvous(const struct snapshot *snapshot)
{
    GHashTable *receivers = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    uint32_t wanted = MQSX_INTERNAL | MQSX_AWAITS_RECEIVER;
    for (int rank = 0; rank < snapshot_size(snapshot); rank++) {
        FOR_EACH (const struct queue_entry, entry,
                  snapshot_rank(snapshot, rank)->queues.of[mqs_unexpected_messages].entries) {
            if ((entry->flags & wanted) != wanted || entry->status != mqs_st_pending || entry->peer < 0)
                continue;
            if (!g_hash_table_contains(receivers, GINT_TO_POINTER(entry->peer)))
                g_hash_table_insert(receivers, GINT_TO_POINTER(entry->peer), rankset_new());
            rankset_add(g_hash_table_lookup(receivers, GINT_TO_POINTER(entry->peer)), rank);
        }
    }
    return receivers;
}

/* The members that are behind, and from which the library has posted a receive or to which it has sent a
 * rendezvous header. NULL for none. */
static const rankset *required_by_library(const struct comparison *comparison,
                                          const struct record_operation *operation)
{
    struct wait_state *state = comparison->state;
    int i = comparison->dep->rank;
    const struct rank *rank = snapshot_rank(state->snapshot, i);
    enum traffic own = own_traffic(rank, operation);
    const rankset *behind = own != NO_TRAFFIC ? members_behind(comparison, false) : NULL;
    if (!behind)
        return NULL;
    bool is_new;
    rankset *required =
        wait_state_cached_set(state, SET_REQUIRED_BY_LIBRARY, (uintptr_t)operation, 0, &is_new);
    FOR_EACH (const struct queue_entry, entry, rank->queues.of[mqs_pending_receives].entries)
        if (is_internal_receive(state, i, entry) && rankset_has(behind, entry->peer) &&
            (own == ALL_TRAFFIC || entry->comm_id == comparison->dep->comm_id))
            rankset_append_unsorted(required, entry->peer);
    const rankset *receivers = g_hash_table_lookup(state->internal_rendezvous, GINT_TO_POINTER(i));
    /* In a core that was taken later than the sender's, the header could be a later call's. */
    if (receivers && own == ALL_TRAFFIC && !rank_is_core(rank))
        FOR_EACH_RANK (receiver, receivers)
            if (rankset_has(behind, receiver))
                rankset_append_unsorted(required, receiver);
    rankset_normalize(required);
    return required->len > 0 ? required : NULL;
}

/* A rank that has left MPI may come back with a new session, and join this call then. */
static bool may_await_new_session(struct wait_state *state, const struct dependency *dep)
{
    if (dep->context->kind != CONTEXT_MEETING || !call_info_of(dep->call)->needs_no_comm)
        return false;
    bool is_new;
    rankset *finalizing =
        wait_state_cached_set(state, SET_FINALIZING, (uintptr_t)dep->collective, 0, &is_new);
    if (is_new)
        FOR_EACH_RANK (rank, dep->collective->absent)
            if (state->ranks[rank].activity == ACTIVITY_FINALIZING)
                rankset_add(finalizing, rank);
    return finalizing->len > 0;
}

void collective_prove(struct wait_state *state, struct dependency *dep,
                      const struct record_operation *operation)
{
    if (dep->status == NOT_BLOCKED || dep->collective->has_failed_step || may_await_new_session(state, dep))
        return;
    struct comparison comparison = { state, dep, operation->sequence, false };
    const rankset *required =
        required_by_standard(comparison, operation->flags) ?: required_by_library(&comparison, operation);
    if (required)
        dep_set_proven(dep, required);
}

/* A proof has two halves. Some member is behind: it has made no call that MPI could pair with this one. And
 * the call needs that member, by MPI's rules or as the library's queues show. */
#include "diagnose/collective_proof.h"

#include "common/hash3.h"
#include "diagnose/collectives.h"
#include "snapshot/call_kinds.h"

#include <string.h>

/* Each costs a pass over the members, and every rank could have its own. */
enum { MAX_HISTORIES = 16 };

static bool is_named(const char *call, const char *name)
{
    return g_strcmp0(call, name) == 0;
}

/* In a program that breaks the order of collectives, a library pairs them by their messages' tags. Blocking
 * calls have a tag for each kind, and nonblocking ones may take the next free one. */
static bool is_same_kind(const char *a, const char *b)
{
    return is_named(a, b) || (call_is_nonblocking(a) && call_is_nonblocking(b));
}

static bool is_file_access(const char *call)
{
    return call && (g_str_has_prefix(call, "MPI_File_read") || g_str_has_prefix(call, "MPI_File_write"));
}

/* Whether a library may build one call from the other, as a constructor from reductions. */
static bool may_share_parts(const struct record_context *context, const char *a, const char *b)
{
    if (context->kind != CONTEXT_COMMUNICATOR)
        return !(is_named(a, "MPI_File_close") && is_file_access(b)) &&
               !(is_named(b, "MPI_File_close") && is_file_access(a));
    if (is_named(a, "MPI_Comm_free") || is_named(b, "MPI_Comm_free"))
        return false;
    if (is_named(a, "MPI_Barrier") || is_named(b, "MPI_Barrier"))
        return is_named(a, "MPI_Comm_disconnect") || is_named(b, "MPI_Comm_disconnect");
    if (!call_only_moves_data(a) || !call_only_moves_data(b))
        return true;
    /* A reduction or a gather to all may begin with the one to a root. */
    unsigned directions = (call_traits_of(a) | call_traits_of(b)) & (ALL_TO_ALL | FROM_ROOT | TO_ROOT);
    return directions == (ALL_TO_ALL | TO_ROOT) && !call_is_nonblocking(a) && !call_is_nonblocking(b);
}

struct comparison {
    struct wait_state *state;
    const struct dependency *dep;
    uint64_t number;
    bool only_from_root; /* the call needs its root alone, so only calls with that root count */
};

static const struct record_step *step_of(const struct comparison *comparison, int rank, uint64_t number)
{
    return index_step(comparison->state->index, rank, comparison->dep->comm_id, number);
}

static int root_of(const struct comparison *comparison, int rank, const struct record_step *step)
{
    struct wait_state *state = comparison->state;
    const struct dependency *dep = comparison->dep;
    return step->root < 0
               ? RECORD_NONE
               : group_member_at(index_group(state->index, dep->rank, dep->context), state->snapshot, rank,
                                 index_context(state->index, rank, dep->comm_id), step->root);
}

/* The last step before ours up to which the two ranks made the same calls. False if one has forgotten it. */
static bool find_last_agreement(const struct comparison *comparison, int member, uint64_t member_steps,
                                uint64_t *ret)
{
    for (*ret = MIN(comparison->number - 1, member_steps); *ret > 0; --*ret) {
        const struct record_step *ours = step_of(comparison, comparison->dep->rank, *ret),
                                 *theirs = step_of(comparison, member, *ret);
        if (!ours || !theirs || ours->history == theirs->history)
            return ours && theirs;
    }
    return true;
}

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

/* One call that only moves data is a part of another only if it moves the same. */
static bool moves_other_data(const struct record_step *a, const struct record_step *b)
{
    return call_only_moves_data(a->call) && call_only_moves_data(b->call) && a->bytes >= 0 && b->bytes >= 0 &&
           (a->reduction != b->reduction || a->bytes != b->bytes);
}

/* Where members made different calls, one's library may show that it has no use for the other's messages. */
static bool is_seen_unpaired(const struct comparison *comparison)
{
    struct collective_instance *collective = comparison->dep->collective;
    if (!collective->has_checked_unpaired)
        FOR_EACH_RANK (member, collective->members)
            collective->is_seen_unpaired |= has_unpaired_message(
                snapshot_rank(comparison->state->snapshot, member), comparison->dep->comm_id);
    collective->has_checked_unpaired = true;
    return collective->is_seen_unpaired;
}

enum { UNCOUNTABLE = -1 };

/* How a library may pair nonblocking calls. */
enum pairing { IN_ORDER, BY_NAME };

/* How many of a rank's steps, after one and up to another, are of our call's kind. */
static int count_like_steps(const struct comparison *comparison, int rank, uint64_t after, uint64_t last,
                            enum pairing pairing)
{
    const struct dependency *dep = comparison->dep;
    const struct record_step *ours = step_of(comparison, dep->rank, comparison->number);
    const char *call = ours->call;
    int count = 0;
    for (uint64_t number = last; number > after; number--) {
        const struct record_step *step = step_of(comparison, rank, number);
        if (!step)
            return UNCOUNTABLE;
        if (!is_same_kind(step->call, call)) {
            if (rank != dep->rank && may_share_parts(dep->context, step->call, call) &&
                !moves_other_data(step, ours) &&
                !(number == comparison->number && is_seen_unpaired(comparison)))
                return UNCOUNTABLE;
        } else if (!is_named(step->call, call)) {
            count += pairing == IN_ORDER;
        } else if (!comparison->only_from_root || root_of(comparison, rank, step) == dep->peer) {
            count++;
        }
    }
    return count;
}

/* For a member that is too many steps behind for the two histories to be compared. */
static bool is_inside_collective(const struct comparison *comparison, int member)
{
    const struct rank *rank = snapshot_rank(comparison->state->snapshot, member);
    const char *call = comparison->dep->call;
    FOR_EACH (const struct record_operation, operation, rank->queues.record[RECORD_OPERATIONS])
        if (operation->kind == OPERATION_COLLECTIVE && rank_context(rank, operation->context) &&
            rank_context(rank, operation->context)->id == comparison->dep->comm_id &&
            (is_same_kind(operation->call, call) ||
             may_share_parts(comparison->dep->context, operation->call, call)))
            return true;
    return false;
}

static bool is_behind(const struct comparison *comparison, int member)
{
    const struct dependency *dep = comparison->dep;
    enum member_status status = index_member_status(comparison->state->index, member, dep->context);
    if (status != MEMBER_KNOWN)
        return status == MEMBER_UNUSED;
    const struct record_context *row = index_context(comparison->state->index, member, dep->comm_id);
    uint64_t steps = row->steps, agreed;
    /* Libraries return at once from a collective without data, so programs get away with skipping it. */
    uint64_t skipped = dep->context->empty_steps - MIN(dep->context->empty_steps, row->empty_steps);
    if (skipped > 0 && steps + skipped >= comparison->number)
        return false;
    if (!step_of(comparison, dep->rank, comparison->number) ||
        !find_last_agreement(comparison, member, steps, &agreed))
        return steps < comparison->number && !dep->collective->diverged &&
               !is_inside_collective(comparison, member);
    for (enum pairing pairing = IN_ORDER; agreed != steps && pairing <= BY_NAME; pairing++) {
        int ours = count_like_steps(comparison, dep->rank, agreed, comparison->number, pairing),
            theirs = count_like_steps(comparison, member, agreed, steps, pairing);
        if (theirs == UNCOUNTABLE || theirs >= ours)
            return false;
    }
    return true;
}

/* On an intercommunicator MPI's rules speak only of the other side. NULL when none is behind. */
static const rankset *members_behind(const struct comparison *comparison, bool peers_only)
{
    struct wait_state *state = comparison->state;
    const struct dependency *dep = comparison->dep;
    const struct group *group = index_group(state->index, dep->rank, dep->context);
    const rankset *members =
        peers_only ? group->sides[group_peer_side(group, dep->rank)] : dep->collective->members;
    const struct record_step *step = step_of(comparison, dep->rank, comparison->number);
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

/* Members that disagree on the root may still pass its data to each other, if one of them has any. */
static bool has_another_root(const struct dependency *dep)
{
    FOR_EACH (const struct call_group, call_group, dep->collective->call_groups)
        if (call_group->is_overflow || (call_group->step.root >= 0 && call_group->step.root != dep->peer &&
                                        (call_traits_of(call_group->step.call) & FROM_ROOT) &&
                                        rankset_has(call_group->ranks, call_group->step.root)))
            return true;
    return false;
}

/* The members whose arrival or data the call needs on any MPI. */
static const rankset *needed_by_rule(struct comparison comparison, uint32_t flags)
{
    const struct dependency *dep = comparison.dep;
    /* The two leaders must learn each other's group. */
    bool leaders_meet = dep->context->kind == CONTEXT_MEETING && is_named(dep->call, "MPI_Intercomm_create");
    if ((flags & OPERATION_NEEDS_ALL) || leaders_meet)
        return members_behind(&comparison, true);
    comparison.only_from_root = true;
    bool lacks_root = (flags & OPERATION_NEEDS_PEER) && dep->peer >= 0 && !has_another_root(dep) &&
                      is_behind(&comparison, dep->peer);
    return lacks_root ? wait_state_single_rank(comparison.state, dep->peer) : NULL;
}

enum traffic { NO_TRAFFIC, TRAFFIC_ON_COMM, ALL_TRAFFIC };

/* Which of MPI's own messages must be this collective's, and not those of an operation that it outlasts. */
static enum traffic own_traffic(const struct rank *rank, const struct record_operation *collective)
{
    enum traffic own = ALL_TRAFFIC;
    FOR_EACH (const struct record_operation, other, rank->queues.record[RECORD_OPERATIONS]) {
        const struct record_context *context = rank_context(rank, other->context);
        if (other == collective ||
            (other->kind <= OPERATION_PROBE && context && context->kind == CONTEXT_COMMUNICATOR))
            continue;
        bool is_elsewhere = context && other->context != collective->context &&
                            (context->kind == CONTEXT_WINDOW ||
                             (context->kind == CONTEXT_COMMUNICATOR && call_only_moves_data(other->call)));
        own = MIN(own, is_elsewhere ? TRAFFIC_ON_COMM : NO_TRAFFIC);
    }
    return own;
}

/* Files and windows send ordinary messages, on communicators that only the library knows. */
static bool is_internal_receive(const struct wait_state *state, int i, const struct queue_entry *entry)
{
    bool may_be_freed_request =
        rank_process_record(snapshot_rank(state->snapshot, i))->flags & PROCESS_UNLISTED_RECEIVES;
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

/* The members from which the library has posted a receive, or to which it has sent a rendezvous header. */
static const rankset *needed_by_library(const struct comparison *comparison,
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
    rankset *needed = wait_state_cached_set(state, SET_AWAITED_BY_LIBRARY, (uintptr_t)operation, 0, &is_new);
    FOR_EACH (const struct queue_entry, entry, rank->queues.of[mqs_pending_receives].entries)
        if (is_internal_receive(state, i, entry) && rankset_has(behind, entry->peer) &&
            (own == ALL_TRAFFIC || entry->comm_id == comparison->dep->comm_id))
            rankset_append_unsorted(needed, entry->peer);
    const rankset *receivers = g_hash_table_lookup(state->internal_rendezvous, GINT_TO_POINTER(i));
    /* In a core that was taken later than the sender's, the header could be a later call's. */
    if (receivers && own == ALL_TRAFFIC && !rank_is_core(rank))
        FOR_EACH_RANK (receiver, receivers)
            if (rankset_has(behind, receiver))
                rankset_append_unsorted(needed, receiver);
    rankset_normalize(needed);
    return needed->len > 0 ? needed : NULL;
}

/* A rank that has left MPI may come back with a new session, and join this call then. */
static bool may_await_new_session(struct wait_state *state, const struct dependency *dep)
{
    if (dep->context->kind != CONTEXT_MEETING || !dep->call || !strstr(dep->call, "_from_group"))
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
    const rankset *needed =
        needed_by_rule(comparison, operation->flags) ?: needed_by_library(&comparison, operation);
    if (needed)
        dep_set_proven(dep, needed);
}

#include "diagnose/locks.h"

#include "common/hash3.h"
#include "snapshot/call_kinds.h"

enum { EVERY_TARGET = RECORD_NONE };

struct lock {
    int rank;
    const struct record_operation *operation;
};

static void add_lock(GHashTable *locks, uint64_t window, int target, bool exclusive, struct lock lock)
{
    GArray *list = hash3_get(locks, window, target, exclusive);
    if (!list) {
        list = g_array_new(FALSE, FALSE, sizeof lock);
        hash3_set(locks, window, target, exclusive, list);
    }
    g_array_append_val(list, lock);
}

GHashTable *locks_index(const struct snapshot *snapshot)
{
    GHashTable *locks = hash3_new((GDestroyNotify)g_array_unref);
    for (int i = 0; i < snapshot_size(snapshot); i++) {
        const struct rank *rank = snapshot_rank(snapshot, i);
        FOR_EACH (const struct record_operation, operation, rank->queues.record[RECORD_OPERATIONS]) {
            const struct record_context *window = rank_context(rank, operation->context);
            if (operation->kind != OPERATION_LOCK || !window || (operation->flags & OPERATION_DONE) ||
                operation->peer == RECORD_NONE)
                continue;
            bool exclusive = operation->flags & OPERATION_EXCLUSIVE;
            add_lock(locks, window->id, operation->peer, exclusive, (struct lock){ i, operation });
            add_lock(locks, window->id, EVERY_TARGET, exclusive, (struct lock){ i, operation });
        }
    }
    return locks;
}

struct holders {
    rankset *requested; /* the ranks whose call for a conflicting lock has returned */
    rankset *granted; /* those of them that are known to have it */
    rankset *on_node; /* the granted, and those on the waiter's node that called MPI_Win_lock */
};

static void find_holders(const struct wait_state *state, const struct dependency *dep, bool exclusive,
                         struct holders holders)
{
    const GArray *conflicting[] = {
        hash3_get(state->locks, dep->comm_id, dep->peer == RECORD_ANY ? EVERY_TARGET : dep->peer, true),
        exclusive ? hash3_get(state->locks, dep->comm_id, dep->peer, false) : NULL,
        exclusive ? hash3_get(state->locks, dep->comm_id, RECORD_ANY, false) : NULL,
    };
    const char *host = snapshot_rank(state->snapshot, dep->rank)->id.host;
    for (size_t i = 0; i < G_N_ELEMENTS(conflicting); i++) {
        FOR_EACH (const struct lock, lock, conflicting[i]) {
            if (lock->operation->waiter)
                continue;
            bool is_granted = lock->operation->flags & OPERATION_GRANTED;
            rankset_append_unsorted(holders.requested, lock->rank);
            if (is_granted)
                rankset_append_unsorted(holders.granted, lock->rank);
            if (is_granted ||
                (lock->operation->peer >= 0 && snapshot_rank(state->snapshot, lock->rank)->id.host == host))
                rankset_append_unsorted(holders.on_node, lock->rank);
        }
    }
    rankset_normalize(holders.requested);
    rankset_normalize(holders.granted);
    rankset_normalize(holders.on_node);
}

static struct holders holders_of(struct wait_state *state, const struct dependency *dep, bool exclusive)
{
    uint64_t window =
        dep->comm_id ^ record_hash((uintptr_t)snapshot_rank(state->snapshot, dep->rank)->id.host);
    int64_t key = 2 * (int64_t)dep->peer + exclusive;
    bool is_new;
    struct holders holders = { wait_state_cached_set(state, SET_LOCK_REQUESTERS, window, key, &is_new),
                               wait_state_cached_set(state, SET_LOCK_HOLDERS, window, key, &is_new),
                               wait_state_cached_set(state, SET_LOCK_HOLDERS_ON_NODE, window, key, &is_new) };
    if (is_new)
        find_holders(state, dep, exclusive, holders);
    return holders;
}

/* The ranks that provably block `call`. An MPI that grants locks lazily returns from MPI_Win_lock at once. So
 * if a rank waits in that call, its MPI is not lazy, and any other rank on its node that has returned from it
 * has the lock. An unlock proves nothing: its lock may have been granted, used and released, with only the
 * reply still in flight. */
static const rankset *proven_holders(const struct dependency *dep, const struct record_operation *operation,
                                     const char *call, struct holders holders)
{
    if (g_strcmp0(call, operation->call) == 0)
        return dep->peer >= 0 && dep->peer != dep->rank ? holders.on_node : holders.granted;
    bool completes_at_target = (call_info_of(call)->traits & REMOTE) && (operation->flags & OPERATION_USED);
    return completes_at_target && dep->peer >= 0 ? holders.granted : NULL;
}

void locks_fill_dependency(struct wait_state *state, struct dependency *dep,
                           const struct record_operation *operation)
{
    struct holders holders = holders_of(state, dep, operation->flags & OPERATION_EXCLUSIVE);
    dep->kind = DEP_LOCK;
    if (holders.requested->len == 0 || (operation->flags & OPERATION_GRANTED)) {
        dep->awaited = dep->peer >= 0 ? wait_state_single_rank(state, dep->peer)
                                      : index_members(state->index, dep->rank, dep->context)->sides[0];
        return;
    }
    dep->status = BLOCKED_UNPROVEN;
    dep->awaited = holders.granted->len > 0 ? holders.granted : holders.requested;
    const struct rank *rank = snapshot_rank(state->snapshot, dep->rank);
    /* It takes two inspections of a running rank to show that the holder had the lock while it waited. */
    if (rank_is_stopped(rank))
        return;
    const struct record_thread *waiter = rank_thread_record(rank, operation->waiter);
    const rankset *proven = proven_holders(dep, operation, waiter ? waiter->call : NULL, holders);
    if (proven && proven->len > 0)
        dep_set_proven(dep, proven);
}

const struct record_operation *locks_find_conflicting(const struct wait_state *state,
                                                      const struct dependency *dep, int holder)
{
    const struct rank *rank = snapshot_rank(state->snapshot, holder);
    FOR_EACH (const struct record_operation, lock, rank->queues.record[RECORD_OPERATIONS]) {
        const struct record_context *window = rank_context(rank, lock->context);
        bool same_target = lock->peer == dep->peer || lock->peer == RECORD_ANY || dep->peer == RECORD_ANY;
        if (lock->kind == OPERATION_LOCK && window && window->id == dep->comm_id && same_target)
            return lock;
    }
    return NULL;
}

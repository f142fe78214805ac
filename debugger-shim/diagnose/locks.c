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
    rankset *all; /* those who asked for a conflicting lock, and have gone on since */
    rankset *sure; /* those of them that are known to have it */
    rankset *on_host; /* those, and the ones on the waiter's host whose MPI_Win_lock has returned */
};

static void find_holders(const struct scene *scene, const struct need *need, bool exclusive,
                         struct holders holders)
{
    const GArray *rivals[] = {
        hash3_get(scene->locks, need->comm_id, need->peer == RECORD_ANY ? EVERY_TARGET : need->peer, true),
        exclusive ? hash3_get(scene->locks, need->comm_id, need->peer, false) : NULL,
        exclusive ? hash3_get(scene->locks, need->comm_id, RECORD_ANY, false) : NULL,
    };
    const char *host = snapshot_rank(scene->snapshot, need->rank)->host;
    for (size_t i = 0; i < G_N_ELEMENTS(rivals); i++) {
        FOR_EACH (const struct lock, lock, rivals[i]) {
            if (lock->operation->waiter)
                continue;
            bool is_granted = lock->operation->flags & OPERATION_GRANTED;
            rankset_append_unsorted(holders.all, lock->rank);
            if (is_granted)
                rankset_append_unsorted(holders.sure, lock->rank);
            if (is_granted ||
                (lock->operation->peer >= 0 && snapshot_rank(scene->snapshot, lock->rank)->host == host))
                rankset_append_unsorted(holders.on_host, lock->rank);
        }
    }
    rankset_normalize(holders.all);
    rankset_normalize(holders.sure);
    rankset_normalize(holders.on_host);
}

static struct holders holders_of(struct scene *scene, const struct need *need, bool exclusive)
{
    uint64_t window =
        need->comm_id ^ record_hash((uintptr_t)snapshot_rank(scene->snapshot, need->rank)->host);
    int64_t key = 2 * (int64_t)need->peer + exclusive;
    bool is_new;
    struct holders holders = { scene_set(scene, SET_HOLDERS, window, key, &is_new),
                               scene_set(scene, SET_SURE_HOLDERS, window, key, &is_new),
                               scene_set(scene, SET_HOLDERS_ON_HOST, window, key, &is_new) };
    if (is_new)
        find_holders(scene, need, exclusive, holders);
    return holders;
}

/* An MPI that grants locks lazily returns from MPI_Win_lock at once. So where a rank waits in that call, the
 * same call has returned on its host only with the lock. An unlock proves nothing: it may have been granted,
 * done and released, with only the answer still in flight. */
static const rankset *proven_holders(const struct need *need, const struct record_operation *operation,
                                     const char *call, struct holders holders)
{
    if (g_strcmp0(call, operation->call) == 0)
        return need->peer >= 0 && need->peer != need->rank ? holders.on_host : holders.sure;
    bool completes_at_target = (call_traits_of(call) & REMOTE) && (operation->flags & OPERATION_USED);
    return completes_at_target && need->peer >= 0 ? holders.sure : NULL;
}

void locks_judge(struct scene *scene, struct need *need, const struct record_operation *operation)
{
    struct holders holders = holders_of(scene, need, operation->flags & OPERATION_EXCLUSIVE);
    need->kind = NEED_LOCK;
    if (holders.all->len == 0 || (operation->flags & OPERATION_GRANTED)) {
        need->awaited = need->peer >= 0 ? scene_one(scene, need->peer)
                                        : index_group(scene->index, need->rank, need->context)->sides[0];
        return;
    }
    need->outlook = BLOCKED_SOFT;
    need->awaited = holders.sure->len > 0 ? holders.sure : holders.all;
    const struct rank *rank = snapshot_rank(scene->snapshot, need->rank);
    /* Locks come and go, so it takes two inspections to show that the holder had it while this rank waited.
     */
    if (rank_is_stopped(rank))
        return;
    const struct record_thread *waiter = rank_thread_record(rank, operation->waiter);
    const rankset *proven = proven_holders(need, operation, waiter ? waiter->call : NULL, holders);
    if (proven && proven->len > 0)
        need_prove(need, proven);
}

const struct record_operation *locks_held_against(const struct scene *scene, const struct need *need,
                                                  int holder)
{
    const struct rank *rank = snapshot_rank(scene->snapshot, holder);
    FOR_EACH (const struct record_operation, lock, rank->queues.record[RECORD_OPERATIONS]) {
        const struct record_context *window = rank_context(rank, lock->context);
        bool same_target = lock->peer == need->peer || lock->peer == RECORD_ANY || need->peer == RECORD_ANY;
        if (lock->kind == OPERATION_LOCK && window && window->id == need->comm_id && same_target)
            return lock;
    }
    return NULL;
}

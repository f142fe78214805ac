#include "diagnose/locks.h"

#include "common/triples.h"

enum { EVERY_TARGET = RECORD_NONE };

struct lock {
    int rank;
    const struct record_operation *operation;
};

static void add_lock(GHashTable *locks, uint64_t window, int target, bool exclusive, struct lock lock)
{
    GArray *list = triples_get(locks, window, target, exclusive);
    if (!list) {
        list = g_array_new(FALSE, FALSE, sizeof lock);
        triples_set(locks, window, target, exclusive, list);
    }
    g_array_append_val(list, lock);
}

GHashTable *locks_index(const struct snapshot *snapshot)
{
    GHashTable *locks = triples_new((GDestroyNotify)g_array_unref);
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

/* `lockers` gets all who asked for a conflicting lock, and `holders` those of them who have gone on since. */
static void find_rivals(const struct scene *scene, const struct need *need, bool exclusive, rankset *lockers,
                        rankset *holders, rankset *sure_holders)
{
    const GArray *rivals[] = {
        triples_get(scene->locks, need->comm_id, need->peer == RECORD_ANY ? EVERY_TARGET : need->peer, true),
        exclusive ? triples_get(scene->locks, need->comm_id, need->peer, false) : NULL,
        exclusive ? triples_get(scene->locks, need->comm_id, RECORD_ANY, false) : NULL,
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rivals); i++) {
        FOR_EACH (const struct lock, lock, rivals[i]) {
            rankset_pile(lockers, lock->rank);
            if (lock->operation->peer >= 0)
                rankset_pile(lockers, lock->operation->peer);
            if (!lock->operation->waiter)
                rankset_pile(holders, lock->rank);
            if (!lock->operation->waiter && (lock->operation->flags & OPERATION_GRANTED))
                rankset_pile(sure_holders, lock->rank);
        }
    }
    rankset_settle(lockers);
    rankset_settle(holders);
    rankset_settle(sure_holders);
}

void locks_judge(struct scene *scene, struct need *need, const struct record_operation *operation)
{
    bool exclusive = operation->flags & OPERATION_EXCLUSIVE, is_new;
    int64_t key = 2 * (int64_t)need->peer + exclusive;
    rankset *lockers = scene_set(scene, SET_LOCKERS, need->comm_id, key, &is_new);
    rankset *holders = scene_set(scene, SET_HOLDERS, need->comm_id, key, &is_new);
    rankset *sure_holders = scene_set(scene, SET_SURE_HOLDERS, need->comm_id, key, &is_new);
    const rankset *targets = need->peer >= 0 ? scene_one(scene, need->peer)
                                             : index_group(scene->index, need->rank, need->context)->sides[0];
    if (is_new) {
        find_rivals(scene, need, exclusive, lockers, holders, sure_holders);
        rankset_add_all(lockers, targets);
    }
    need->kind = NEED_LOCK;
    if (holders->len == 0 || (operation->flags & OPERATION_GRANTED)) {
        need->awaited = targets;
        return;
    }
    /* A lock may be granted lazily. Then ours may be the one that is held, and the call is moving data. */
    bool may_be_ours = sure_holders->len == 0 && (operation->flags & OPERATION_USED);
    need->outlook = may_be_ours ? DOUBTFUL : BLOCKED_SOFT;
    need->awaited = sure_holders->len > 0 ? sure_holders : holders;
    need->releasers = may_be_ours ? NULL : lockers;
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

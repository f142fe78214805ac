#include "watch/deadlock_precheck.h"

#include "diagnose/deadlock.h"

/* It may take an unread rank's record to tell a communicator's members, or to join two worlds. */
static bool has_unseen_need(const struct actor *actor)
{
    FOR_EACH_NEED (need, actor)
        if (need->kind == NEED_UNSEEN)
            return true;
    return false;
}

bool suspects_deadlock(const struct snapshot *snapshot)
{
    SCOPED(scene) *scene = scene_new(snapshot);
    g_autoptr(rankset) stuck = proof_stuck_ranks(scene, LIKELY);
    for (int rank = 0; rank < scene->size; rank++) {
        const struct actor *actor = &scene->actors[rank];
        if (actor->activity == WAITING && (rankset_has(stuck, rank) || has_unseen_need(actor)))
            return true;
    }
    return false;
}

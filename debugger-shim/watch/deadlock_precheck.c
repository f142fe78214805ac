#include "watch/deadlock_precheck.h"

#include "diagnose/deadlock.h"

/* It may take an unread rank's record to tell a communicator's members, or to join two worlds. */
static bool has_unseen_need(const struct rank_state *rank_state)
{
    FOR_EACH_DEP (dep, rank_state)
        if (dep->kind == DEP_UNKNOWN)
            return true;
    return false;
}

bool deadlock_is_possible(const struct snapshot *snapshot)
{
    SCOPED(wait_state) *wait_state = wait_state_new(snapshot);
    g_autoptr(rankset) stuck = deadlock_find_ranks(wait_state, LEVEL_LIKELY);
    for (int rank = 0; rank < wait_state->size; rank++) {
        const struct rank_state *rank_state = &wait_state->ranks[rank];
        if (rank_state->activity == ACTIVITY_WAITING &&
            (rankset_has(stuck, rank) || has_unseen_need(rank_state)))
            return true;
    }
    return false;
}

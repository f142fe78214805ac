#include "watch/deadlock_precheck.h"

#include "diagnose/deadlock.h"

/* An unread rank's record may be needed to list a communicator's members, or to join two worlds. */
static bool has_unknown_dependency(const struct rank_state *rank_state)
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
            (rankset_has(stuck, rank) || has_unknown_dependency(rank_state)))
            return true;
    }
    return false;
}

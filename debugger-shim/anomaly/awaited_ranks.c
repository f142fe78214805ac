#include "anomaly/awaited_ranks.h"

#include "diagnose/wait_state.h"

/* A busy rank is often caught in a short wait, which says nothing. */
static bool has_long_readable_wait(const struct rank_state *rank_state)
{
    FOR_EACH (const struct wait, wait, rank_state->waits)
        if (wait->lasted_ns >= RECORD_LONG_SPAN_NS)
            return !rank_state_has_unknown_dep(rank_state);
    return false;
}

struct awaited_ranks awaited_ranks_find(const struct wait_state *wait_state)
{
    struct awaited_ranks waits = { (int64_t)wait_state->snapshot->time, rankset_new(), rankset_new() };
    g_autoptr(GHashTable) added = g_hash_table_new(NULL, NULL); /* many dependencies share one set */
    for (int rank = 0; rank < wait_state->size; rank++) {
        if (!has_long_readable_wait(&wait_state->ranks[rank]))
            continue;
        rankset_add(waits.waiters, rank);
        FOR_EACH_DEP (dep, &wait_state->ranks[rank])
            if (dep->awaited && g_hash_table_add(added, (void *)dep->awaited))
                rankset_append_all_unsorted(waits.awaited, dep->awaited);
    }
    rankset_normalize(waits.awaited);
    return waits;
}

void awaited_ranks_clear(struct awaited_ranks *waits)
{
    g_clear_pointer(&waits->waiters, g_array_unref);
    g_clear_pointer(&waits->awaited, g_array_unref);
}

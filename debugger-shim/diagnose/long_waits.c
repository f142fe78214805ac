#include "diagnose/long_waits.h"

#include "diagnose/first_error.h"
#include "snapshot/call_kinds.h"

static uint64_t time_outside_mpi(const struct rank *rank)
{
    uint64_t left_at = rank_last_call_time(rank);
    return left_at ? minus_or_zero(rank->time, left_at) : 0;
}

/* Returns the shortest of the rank's waits, or 0 if it has none. */
static uint64_t time_in_waits(const struct rank_state *rank_state, bool is_recorded)
{
    uint64_t shortest = rank_state->waits->len > 0 ? UINT64_MAX : 0;
    FOR_EACH (const struct wait, wait, rank_state->waits)
        shortest = MIN(shortest, is_recorded ? wait->lasted_ns : wait->thread->observed_ns);
    return shortest;
}

uint64_t long_wait_of(const struct wait_state *state, int i)
{
    const struct rank *rank = snapshot_rank(state->snapshot, i);
    const struct rank_state *rank_state = &state->ranks[i];
    if (rank->presence != RANK_PRESENT || rank->progressed)
        return 0;
    /* A rank that an exception is ending will not go on, so any time will do. */
    bool is_ending = rank_state->activity == ACTIVITY_FINALIZING && long_wait_error(state, i) &&
                     long_wait_error(state, i)->state == ERROR_UNCAUGHT;
    if (!rank_is_recorded(rank)) {
        uint64_t sampled_ns = time_in_waits(rank_state, false);
        return sampled_ns >= LONG_WAIT_SAMPLED_NS || is_ending ? sampled_ns : 0;
    }
    /* Such a rank may be making calls that the recorder does not see. */
    if (rank_state->waits->len == 0 && rank_has_flag(rank, PROCESS_LOST_TRACK))
        return 0;
    uint64_t lasted_ns =
        rank_state->waits->len > 0 ? time_in_waits(rank_state, true) : time_outside_mpi(rank);
    /* Another thread may have completed calls meanwhile. */
    lasted_ns = MIN(lasted_ns, minus_or_zero(rank->time, rank_process_record(rank)->progress_time));
    return lasted_ns >= LONG_WAIT_NS || is_ending ? lasted_ns : 0;
}

/* Returns a new set: the locations of the collectives at which ranks are making progress. */
static GHashTable *completing_collectives(const struct wait_state *state)
{
    GHashTable *locations = g_hash_table_new(NULL, NULL);
    for (int rank = 0; rank < state->size; rank++)
        FOR_EACH (const struct wait, wait, state->ranks[rank].waits)
            if (snapshot_rank(state->snapshot, rank)->progressed &&
                call_kind_of(wait->call) == CALL_COLLECTIVE)
                g_hash_table_add(locations, (void *)wait->location);
    return locations;
}

/* Without the recorder, a rank that repeats such a collective would seem to stand still in it. */
static bool may_be_repeating(const struct wait_state *state, int rank, GHashTable *completing)
{
    FOR_EACH (const struct wait, wait, state->ranks[rank].waits)
        if (!rank_is_recorded(snapshot_rank(state->snapshot, rank)) &&
            g_hash_table_contains(completing, wait->location))
            return true;
    return false;
}

rankset *long_waits_find(const struct wait_state *state)
{
    g_autoptr(GHashTable) completing = completing_collectives(state);
    rankset *ranks = rankset_new();
    for (int rank = 0; rank < state->size; rank++)
        if (long_wait_of(state, rank) > 0 && !may_be_repeating(state, rank, completing))
            rankset_add(ranks, rank);
    return ranks;
}

/* `known` has the answer for each set that has been looked at, since many ranks may share one. */
static bool waits_for_any_of(const struct rank_state *rank_state, const rankset *ranks, GHashTable *known)
{
    FOR_EACH_DEP (dep, rank_state) {
        if (!dep_is_blocked(dep))
            continue;
        if (!g_hash_table_contains(known, dep->awaited))
            g_hash_table_insert(known, (void *)dep->awaited,
                                GINT_TO_POINTER(rankset_overlaps(dep->awaited, ranks)));
        if (g_hash_table_lookup(known, dep->awaited))
            return true;
    }
    return false;
}

const struct rank_error *long_wait_error(const struct wait_state *state, int rank)
{
    const struct rank_error *error = first_error_of(state, rank);
    return error && !first_error_may_be_harmless(state, rank, error) ? error : NULL;
}

rankset *long_waits_first(const struct wait_state *state, const rankset *ranks)
{
    enum { ERRED, OUTSIDE_MPI, WAITS_FOR_OTHERS, WAITS_FOR_THESE, FINALIZING, NO_RANK } best = NO_RANK, order;
    g_autoptr(GHashTable) known = g_hash_table_new(NULL, NULL);
    rankset *first = rankset_new();
    FOR_EACH_RANK (rank, ranks) {
        const struct rank_state *rank_state = &state->ranks[rank];
        order = long_wait_error(state, rank)                   ? ERRED
                : rank_state->activity == ACTIVITY_OUTSIDE_MPI ? OUTSIDE_MPI
                : rank_state->activity == ACTIVITY_FINALIZING  ? FINALIZING
                : waits_for_any_of(rank_state, ranks, known)   ? WAITS_FOR_THESE
                                                               : WAITS_FOR_OTHERS;
        if (order < best)
            g_array_set_size(first, 0);
        best = MIN(best, order);
        if (order == best)
            rankset_add(first, rank);
    }
    return first;
}

bool long_waits_need_samples(const struct wait_state *state)
{
    g_autoptr(GHashTable) completing = completing_collectives(state);
    uint64_t observed_ns = state->snapshot->observed_ns;
    for (int i = 0; i < state->size && observed_ns < 2 * LONG_WAIT_SAMPLED_NS; i++) {
        const struct rank *rank = snapshot_rank(state->snapshot, i);
        uint64_t sampled_ns =
            rank->progressed || rank_process_record(rank) ? 0 : time_in_waits(&state->ranks[i], false);
        if (sampled_ns > observed_ns / 2 && sampled_ns < LONG_WAIT_SAMPLED_NS &&
            !may_be_repeating(state, i, completing))
            return true;
    }
    return false;
}

#include "diagnose/wait_state.h"

#include "common/hash3.h"
#include "diagnose/collective_proof.h"
#include "diagnose/collectives.h"
#include "diagnose/count_waits.h"
#include "diagnose/deps_from_stack.h"
#include "diagnose/deps_recorded.h"
#include "diagnose/library_collectives.h"
#include "diagnose/listed_matches.h"
#include "diagnose/locks.h"
#include "diagnose/out_of_step.h"
#include "diagnose/private_comms.h"
#include "diagnose/threads.h"

rankset *wait_state_cached_set(struct wait_state *state, enum set_purpose purpose, uint64_t key,
                               int64_t subkey, bool *is_new_ret)
{
    rankset *set = hash3_get(state->sets, key, subkey, purpose);
    *is_new_ret = !set;
    if (!set) {
        set = rankset_new();
        hash3_set(state->sets, key, subkey, purpose, set);
    }
    return set;
}

const rankset *wait_state_single_rank(struct wait_state *state, int rank)
{
    struct rank_state *rank_state = &state->ranks[rank];
    if (!rank_state->only_self)
        rankset_add(rank_state->only_self = rankset_new(), rank);
    return rank_state->only_self;
}

const rankset *wait_state_world(struct wait_state *state, int rank)
{
    int world = snapshot_rank(state->snapshot, rank)->id.world;
    bool is_new;
    rankset *set = wait_state_cached_set(state, SET_WORLD, world, 0, &is_new);
    for (int other = 0; is_new && other < state->size; other++)
        if (snapshot_rank(state->snapshot, other)->id.world == world)
            rankset_add(set, other);
    return set;
}

rankset *wait_state_awaited_by(const struct wait_state *state, const rankset *ranks, unsigned kinds)
{
    rankset *awaited = rankset_new();
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    FOR_EACH_RANK (rank, ranks)
        FOR_EACH_DEP (dep, &state->ranks[rank])
            if ((kinds >> dep->kind & 1) && dep_is_blocked(dep) &&
                g_hash_table_add(seen, (void *)dep->awaited))
                rankset_append_all_unsorted(awaited, dep->awaited);
    rankset_normalize(awaited);
    return awaited;
}

struct dependency wait_state_init_dependency(struct wait_state *state, int rank)
{
    const rankset *world = wait_state_world(state, rank);
    bool is_new;
    rankset *late = wait_state_cached_set(state, SET_BEFORE_INIT, (uintptr_t)world, 0, &is_new);
    if (is_new)
        FOR_EACH_RANK (other, world)
            if (!rank_is_recorded(snapshot_rank(state->snapshot, other)) &&
                state->ranks[other].waits->len == 0)
                rankset_add(late, other);
    if (late->len == 0)
        return (struct dependency){ DEP_INIT, NOT_BLOCKED, .rank = rank };
    return (struct dependency){ DEP_INIT, BLOCKED_UNPROVEN, rank, .awaited = late };
}

bool wait_state_is_only_posted(const struct wait_state *state, const struct dependency *dep)
{
    const GArray *posted = state->ranks[dep->rank].posted;
    return posted && ((uintptr_t)dep - (uintptr_t)posted->data) / sizeof *dep < posted->len;
}

void wait_state_add_posted(struct wait_state *state, const struct dependency *receive)
{
    struct rank_state *rank_state = &state->ranks[receive->rank];
    rank_state->posted =
        g_array_append_vals(rank_state->posted ?: g_array_new(FALSE, FALSE, sizeof *receive), receive, 1);
}

/* Those of the ranks that are stopped or not in a wait, so that they move no data. NULL for none. */
static const rankset *not_progressing_among(struct wait_state *state, const rankset *ranks)
{
    bool is_new;
    rankset *found = wait_state_cached_set(state, SET_NOT_PROGRESSING, (uintptr_t)ranks, 0, &is_new);
    if (is_new)
        FOR_EACH_RANK (rank, ranks)
            if (state->ranks[rank].activity != ACTIVITY_WAITING ||
                rank_is_stopped(snapshot_rank(state->snapshot, rank)))
                rankset_add(found, rank);
    return found->len ? found : NULL;
}

static bool is_likely_complete(const struct dependency *dep)
{
    return dep->kind == DEP_SEND && dep->status == BLOCKED_UNPROVEN && dep->bytes <= SURELY_EAGER_BYTES;
}

/* A call may cover requests that are complete already, so only the dependencies that best explain the wait
 * keep their `awaited`. If nothing blocks the call, it waits for those partners that move no data. */
static void narrow_awaited(struct wait_state *state, const struct wait *wait)
{
    bool some_unblocked = false, some_blocked = false, some_surely_blocked = false;
    FOR_EACH (const struct dependency, dep, wait->deps) {
        some_unblocked |= dep->status == NOT_BLOCKED;
        some_blocked |= dep->status != NOT_BLOCKED;
        some_surely_blocked |= dep->status >= BLOCKED_UNPROVEN && !is_likely_complete(dep);
    }
    bool can_complete = wait->mode == WAITS_FOR_ANY ? some_unblocked : !some_blocked;
    FOR_EACH (struct dependency, dep, wait->deps) {
        if (dep->status == NOT_BLOCKED)
            dep->awaited = can_complete && dep->awaited ? not_progressing_among(state, dep->awaited) : NULL;
        else if (can_complete || (some_surely_blocked && is_likely_complete(dep)))
            dep->awaited = NULL;
    }
}

static void add_outgoing(struct rank_state *sender, struct envelope *envelope)
{
    sender->outgoing = sender->outgoing ?: g_ptr_array_new();
    g_ptr_array_add(sender->outgoing, envelope);
}

struct wait_state *wait_state_new(const struct snapshot *snapshot)
{
    struct wait_state *state = g_new(struct wait_state, 1);
    *state = (struct wait_state){ snapshot, snapshot_size(snapshot),
                                  g_new0(struct rank_state, snapshot_size(snapshot)),
                                  .index = context_index_new(snapshot) };
    state->unreceived = unreceived_new(snapshot, state->index);
    state->matching = matching_new(snapshot, state->index, state->unreceived);
    state->sets = hash3_new((GDestroyNotify)g_array_unref);
    state->collectives = hash3_new((GDestroyNotify)collective_free);
    state->private_comms = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    state->out_of_step = hash3_new((GDestroyNotify)out_of_step_free);
    state->locks = locks_index(snapshot);
    state->internal_rendezvous = collective_index_rendezvous(snapshot);
    for (int rank = 0; rank < state->size; rank++)
        threads_find_waits(state, rank);
    for (int rank = 0; rank < state->size; rank++)
        FOR_EACH (struct envelope, envelope, unreceived_incoming(state->unreceived, rank))
            if (envelope_unmatched(envelope) > 0 && !envelope->is_ambiguous)
                add_outgoing(&state->ranks[envelope->from], envelope);
    for (int rank = 0; rank < state->size; rank++) {
        if (rank_is_recorded(snapshot_rank(snapshot, rank)))
            deps_from_record(state, rank);
        else
            deps_from_stack(state, rank);
    }
    deps_infer_collectives(state);
    listed_matches_unblock(state);
    count_waits_find(state);
    for (int rank = 0; rank < state->size; rank++)
        FOR_EACH (const struct wait, wait, state->ranks[rank].waits)
            narrow_awaited(state, wait);
    private_comms_find(state);
    library_collectives_replace_messages(state);
    return state;
}

void wait_state_free(struct wait_state *state)
{
    for (int rank = 0; rank < state->size; rank++) {
        FOR_EACH (const struct wait, wait, state->ranks[rank].waits) {
            g_array_unref(wait->deps);
            g_array_unref(wait->mpi_deps);
        }
        g_array_unref(state->ranks[rank].waits);
        g_clear_pointer(&state->ranks[rank].posted, g_array_unref);
        g_clear_pointer(&state->ranks[rank].outgoing, g_ptr_array_unref);
        g_clear_pointer(&state->ranks[rank].only_self, g_array_unref);
    }
    g_free(state->ranks);
    g_hash_table_unref(state->internal_rendezvous);
    g_hash_table_unref(state->out_of_step);
    g_hash_table_unref(state->locks);
    g_hash_table_unref(state->private_comms);
    g_hash_table_unref(state->collectives);
    g_hash_table_unref(state->sets);
    matching_free(state->matching);
    unreceived_free(state->unreceived);
    context_index_free(state->index);
    g_free(state);
}

#include "diagnose/listed_matches.h"

#include "common/hash3.h"

static int64_t pair_of(int receiver, int sender)
{
    return (int64_t)((uint64_t)receiver << 32 | (uint32_t)sender);
}

static bool is_listed(const struct wait_state *state, const struct dependency *dep, enum dependency_kind kind)
{
    return dep->kind == kind && dep->peer != RECORD_NONE && dep->tag != RECORD_NONE &&
           !rank_is_recorded(snapshot_rank(state->snapshot, dep->rank));
}

static void add_receives(const struct wait_state *state, GHashTable *receives, const GArray *deps)
{
    FOR_EACH (struct dependency, dep, deps) {
        if (!is_listed(state, dep, DEP_RECEIVE))
            continue;
        GQueue *alike = hash3_get(receives, dep->comm_id, pair_of(dep->rank, dep->peer), dep->tag);
        if (!alike)
            hash3_set(receives, dep->comm_id, pair_of(dep->rank, dep->peer), dep->tag, alike = g_queue_new());
        g_queue_push_tail(alike, dep);
    }
}

static struct dependency *take_receive(GHashTable *receives, const struct dependency *send)
{
    enum { ANY_TAG = 1, ANY_SOURCE = 2 };
    for (int wildcards = 0; wildcards <= (ANY_TAG | ANY_SOURCE); wildcards++) {
        GQueue *alike = hash3_get(receives, send->comm_id,
                                  pair_of(send->peer, wildcards & ANY_SOURCE ? RECORD_ANY : send->rank),
                                  wildcards & ANY_TAG ? RECORD_ANY : send->tag);
        if (alike && alike->length > 0)
            return g_queue_pop_head(alike);
    }
    return NULL;
}

/* Receives that no call waits for were posted before that of a blocking call, so they match first. */
void listed_matches_unblock(struct wait_state *state)
{
    g_autoptr(GHashTable) receives = hash3_new((GDestroyNotify)g_queue_free);
    for (int rank = 0; rank < state->size; rank++) {
        add_receives(state, receives, state->ranks[rank].posted);
        FOR_EACH (const struct wait, wait, state->ranks[rank].waits)
            add_receives(state, receives, wait->deps);
    }
    for (int rank = 0; rank < state->size; rank++) {
        FOR_EACH (const struct wait, wait, state->ranks[rank].waits) {
            FOR_EACH (struct dependency, send, wait->deps) {
                struct dependency *receive =
                    is_listed(state, send, DEP_SEND) ? take_receive(receives, send) : NULL;
                if (receive) {
                    send->status = receive->status = NOT_BLOCKED;
                    receive->awaited = wait_state_single_rank(state, rank);
                }
            }
        }
    }
}

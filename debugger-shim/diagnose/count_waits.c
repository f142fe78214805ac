#include "diagnose/count_waits.h"

#include "diagnose/counts.h"
#include "snapshot/call_kinds.h"

enum { EARLIER_STEPS_TRIED = 16 };

/* Returns the last step before `before` at which some member began to give a call other counts, or 0. */
static uint64_t previous_change(const struct wait_state *state, const struct collective *collective,
                                const char *call, uint64_t before)
{
    uint64_t latest = 0;
    FOR_EACH_RANK (member, collective->members) {
        const struct rank *rank = snapshot_rank(state->snapshot, member);
        FOR_EACH (const struct record_counts, counts, rank->queues.record[RECORD_COUNTS])
            if (counts->first > latest && counts->first < before && g_str_equal(counts->call, call) &&
                rank_context(rank, counts->context)->id == collective->comm_id)
                latest = counts->first;
    }
    return latest;
}

/* All blocking calls of one name share a tag. So a receiver that is sent nothing takes the next call's
 * message instead, and hangs only in the last call of a series, whose counts may well agree. */
static struct count_mismatch *find_earlier(struct wait_state *state, const struct dependency *dep)
{
    uint64_t seq = dep->collective->seq;
    const struct record_counts *own =
        counts_of_step(snapshot_rank(state->snapshot, dep->rank), dep->comm_id, seq);
    if (!own || call_kind_of(own->call) != CALL_COLLECTIVE)
        return NULL;
    for (int i = 0;
         i < EARLIER_STEPS_TRIED && (seq = previous_change(state, dep->collective, own->call, seq)); i++) {
        struct count_mismatch *mismatch = counts_compare(state, dep, seq);
        if (mismatch && mismatch->leaves_one_waiting && mismatch->sender.bytes == 0)
            return mismatch;
        g_clear_pointer(&mismatch, count_mismatch_free);
    }
    return NULL;
}

/* A member that is stopped, or that has yet to drive its nonblocking call, explains the wait better than
 * counts that libraries tolerate, such as a receive count that is too large. */
static bool has_idle_member(const struct wait_state *state, const struct dependency *dep)
{
    FOR_EACH_RANK (member, dep->collective->members) {
        const struct rank *rank = snapshot_rank(state->snapshot, member);
        if ((rank_is_stopped(rank) && !rank_is_core(rank)) ||
            state->ranks[member].activity == ACTIVITY_GONE ||
            (state->ranks[member].activity == ACTIVITY_OUTSIDE_MPI &&
             call_kind_of(dep->call) != CALL_COLLECTIVE))
            return true;
    }
    return false;
}

static bool has_blocked_request(const struct wait *wait)
{
    FOR_EACH (const struct dependency, dep, wait->deps)
        if (dep->status != NOT_BLOCKED)
            return true;
    return false;
}

static struct count_mismatch *find_mismatch(struct wait_state *state, const struct wait *wait,
                                            const struct dependency *dep)
{
    const struct collective *collective = dep->collective;
    if (collective->absent->len > 0 || collective->call_groups->len > 1 || collective->diverged)
        return NULL;
    struct count_mismatch *now = counts_compare(state, dep, collective->seq);
    if (now && now->leaves_one_waiting)
        return now;
    struct count_mismatch *earlier = find_earlier(state, dep);
    if (now && (earlier || has_idle_member(state, dep) || has_blocked_request(wait)))
        g_clear_pointer(&now, count_mismatch_free);
    return earlier ?: now;
}

static const rankset *awaited_by(struct wait_state *state, const struct collective *collective, int rank)
{
    const struct count_mismatch *mismatch = collective->count_mismatch;
    if (mismatch->ranks->len == 0)
        return collective->inside;
    int sender = mismatch->sender.rank, receiver = mismatch->receiver.rank;
    if (rank == sender || rank == receiver)
        return wait_state_single_rank(state, rank == sender ? receiver : sender);
    return mismatch->common_rank >= 0 ? wait_state_single_rank(state, mismatch->common_rank)
                                      : mismatch->ranks;
}

void count_waits_find(struct wait_state *state)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (int rank = 0; rank < state->size; rank++) {
        FOR_EACH (const struct wait, wait, state->ranks[rank].waits) {
            FOR_EACH (struct dependency, dep, wait->deps) {
                struct collective *collective = dep->context ? dep->collective : NULL;
                if (collective && g_hash_table_add(seen, collective))
                    collective->count_mismatch = find_mismatch(state, wait, dep);
                if (collective && collective->count_mismatch) {
                    dep->status = MAX(dep->status, BLOCKED_UNPROVEN);
                    dep->awaited = awaited_by(state, collective, rank);
                }
            }
        }
    }
}

#include "diagnose/collectives.h"

#include "common/hash3.h"
#include "diagnose/counts.h"
#include "diagnose/private_comms.h"
#include "snapshot/history.h"

/* Past this, all further groups share one. That happens when every rank names itself as the root. */
enum { MAX_CALL_GROUPS = 8 };

static void clear_call_group(void *data)
{
    struct call_group *call_group = data;
    g_array_unref(call_group->ranks);
    g_clear_pointer(&call_group->awaited, g_array_unref);
}

static struct collective *add_collective(struct wait_state *state, uint64_t comm_id, int64_t key,
                                         bool is_of_library)
{
    struct collective *collective = g_new(struct collective, 1);
    *collective = (struct collective){ .seq = is_of_library ? 0 : key,
                                       .comm_id = comm_id,
                                       .members = rankset_new(),
                                       .absent = rankset_new(),
                                       .missing = rankset_new(),
                                       .inside = rankset_new(),
                                       .call_groups = g_array_new(FALSE, FALSE, sizeof(struct call_group)) };
    g_array_set_clear_func(collective->call_groups, clear_call_group);
    hash3_set(state->collectives, comm_id, key, is_of_library, collective);
    return collective;
}

struct collective *collective_new(struct wait_state *state, uint64_t comm_id, uint64_t seq)
{
    return add_collective(state, comm_id, (int64_t)seq, false);
}

struct collective *collective_new_of_library(struct wait_state *state, uint64_t comm_id, const char *call)
{
    return add_collective(state, comm_id, (intptr_t)call, true);
}

uint64_t collective_number(const struct wait_state *state, const struct collective *collective)
{
    return private_comms_has(state, collective->comm_id) ? 0 : collective->seq;
}

void collective_free(struct collective *collective)
{
    GArray *arrays[] = { collective->members, collective->absent, collective->missing, collective->inside,
                         collective->call_groups };
    for (size_t i = 0; i < G_N_ELEMENTS(arrays); i++)
        g_array_unref(arrays[i]);
    g_clear_pointer(&collective->count_mismatch, count_mismatch_free);
    g_free(collective);
}

const struct stack *collective_path(const struct wait_state *state, int rank, uint64_t comm_id, uint64_t seq)
{
    return history_path(index_history(state->index, rank, comm_id), seq);
}

static bool steps_agree(const struct record_step *a, const struct record_step *b)
{
    return g_strcmp0(a->call, b->call) == 0 &&
           (a->root == b->root || a->root == RECORD_ANY || b->root == RECORD_ANY) &&
           a->reduction == b->reduction && (a->bytes == b->bytes || a->bytes < 0 || b->bytes < 0);
}

void collective_add_member(struct collective *collective, int rank, const struct record_step *step)
{
    FOR_EACH (struct call_group, call_group, collective->call_groups) {
        if (call_group->is_overflow || steps_agree(&call_group->step, step)) {
            rankset_add(call_group->ranks, rank);
            call_group->step.root = call_group->step.root == RECORD_ANY ? step->root : call_group->step.root;
            /* Members may describe the same bytes by different datatypes. */
            if (call_group->step.count != step->count || g_strcmp0(call_group->step.type, step->type) != 0)
                call_group->step.count = 0;
            return;
        }
    }
    struct call_group call_group = { *step, collective->call_groups->len == MAX_CALL_GROUPS, rankset_new(),
                                     NULL };
    rankset_add(call_group.ranks, rank);
    g_array_append_val(collective->call_groups, call_group);
}

static void add_recorded_member(struct wait_state *state, struct collective *collective,
                                const struct member_list *list, int rank,
                                const struct record_context *context)
{
    const struct record_step *recorded = index_step(state->index, rank, context->id, collective->seq);
    if (!recorded)
        return;
    struct record_step step = *recorded;
    if (step.root >= 0)
        step.root = index_member_at(state->index, list, rank, context, step.root);
    collective_add_member(collective, rank, &step);
}

/* After a skipped call, MPI may pair collectives whose sequence numbers differ. */
static void compare_histories(const struct wait_state *state, struct collective *collective, int rank,
                              int member, const struct record_context *theirs)
{
    uint64_t shared = MIN(theirs->steps, collective->seq);
    const struct record_step *our_step = index_step(state->index, rank, theirs->id, shared),
                             *their_step = index_step(state->index, member, theirs->id, shared);
    collective->diverged |= our_step && their_step && our_step->history != their_step->history;
    collective->has_failed_step |= (theirs->flags & CONTEXT_STEP_FAILED) != 0;
}

/* The recorder keeps few freed communicators. A member that has dropped this one has finished with it. */
static bool has_freed(const struct wait_state *state, int member, const struct record_context *context)
{
    const struct rank *rank = snapshot_rank(state->snapshot, member);
    if (!rank_is_recorded(rank) || context->kind > CONTEXT_FILE ||
        index_context(state->index, member, context->id) || !rank_has_flag(rank, PROCESS_FORGOT_CONTEXTS) ||
        rank_has_flag(rank, PROCESS_LOST_TRACK))
        return false;
    /* A member that is still creating the context has no row for it either. */
    FOR_EACH (const struct record_thread, thread, rank->queues.record[RECORD_THREADS])
        if (g_strcmp0(thread->call, context->call) == 0 && thread->call)
            return false;
    return true;
}

struct collective *collective_find(struct wait_state *state, int rank, const struct record_context *context,
                                   uint64_t seq)
{
    struct collective *collective = hash3_get(state->collectives, context->id, (int64_t)seq, 0);
    if (collective)
        return collective;
    collective = collective_new(state, context->id, seq);
    const struct member_list *list = index_members(state->index, rank, context);
    rankset_add_all(collective->members, list->sides[0]);
    rankset_add_all(collective->members, list->sides[1]);
    FOR_EACH_RANK (member, collective->members) {
        enum member_status status = index_member_status(state->index, member, context);
        const struct record_context *theirs =
            status == MEMBER_KNOWN ? index_context(state->index, member, context->id) : NULL;
        if (theirs)
            compare_histories(state, collective, rank, member, theirs);
        if (theirs && theirs->steps >= seq) {
            add_recorded_member(state, collective, list, member, theirs);
        } else if (theirs || status == MEMBER_UNUSED) {
            rankset_add(collective->absent, member);
            rankset_add(collective->missing, member);
        } else if (!has_freed(state, member, context)) {
            rankset_add(collective->missing, member);
        }
    }
    return collective;
}

const rankset *collective_awaited_by(struct collective *collective, int rank)
{
    FOR_EACH (struct call_group, call_group, collective->call_groups) {
        if (!rankset_has(call_group->ranks, rank))
            continue;
        if (!call_group->awaited) {
            call_group->awaited = g_array_copy(collective->missing);
            FOR_EACH (const struct call_group, other, collective->call_groups)
                if (other != call_group)
                    rankset_add_all(call_group->awaited, other->ranks);
        }
        return call_group->awaited;
    }
    return collective->missing;
}

void collective_fill_dependency(struct wait_state *state, struct dependency *dep,
                                const struct record_operation *operation)
{
    struct collective *collective = dep->collective =
        collective_find(state, dep->rank, dep->context, operation->sequence);
    rankset_add(collective->inside, dep->rank);
    dep->kind = DEP_COLLECTIVE;
    dep->awaited = collective_awaited_by(collective, dep->rank);
    bool lacks_a_member = dep->awaited->len > 0;
    if (!lacks_a_member)
        dep->awaited = collective->members;
    dep->status = lacks_a_member || collective->diverged ? BLOCKED_UNPROVEN : NOT_BLOCKED;
}

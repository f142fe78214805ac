#include "diagnose/collectives.h"

#include "common/hash3.h"

/* Past this, further parties share the last, as when every rank names itself the root. */
enum { MAX_PARTIES = 8 };

static void clear_party(void *data)
{
    struct party *party = data;
    g_array_unref(party->ranks);
    g_clear_pointer(&party->awaited, g_array_unref);
}

struct gathering *gathering_new(uint64_t number)
{
    struct gathering *gathering = g_new(struct gathering, 1);
    *gathering =
        (struct gathering){ number,        rankset_new(),
                            rankset_new(), rankset_new(),
                            rankset_new(), .parties = g_array_new(FALSE, FALSE, sizeof(struct party)) };
    g_array_set_clear_func(gathering->parties, clear_party);
    return gathering;
}

void gathering_free(struct gathering *gathering)
{
    GArray *arrays[] = { gathering->members, gathering->absent, gathering->missing, gathering->inside,
                         gathering->parties };
    for (size_t i = 0; i < G_N_ELEMENTS(arrays); i++)
        g_array_unref(arrays[i]);
    g_free(gathering);
}

static bool steps_agree(const struct record_step *a, const struct record_step *b)
{
    return g_strcmp0(a->call, b->call) == 0 &&
           (a->root == b->root || a->root == RECORD_ANY || b->root == RECORD_ANY) &&
           a->reduction == b->reduction && (a->bytes == b->bytes || a->bytes < 0 || b->bytes < 0);
}

void gathering_join(struct gathering *gathering, int rank, const struct record_step *step)
{
    FOR_EACH (struct party, party, gathering->parties) {
        if (party->is_rest || steps_agree(&party->step, step)) {
            rankset_add(party->ranks, rank);
            party->step.root = party->step.root == RECORD_ANY ? step->root : party->step.root;
            return;
        }
    }
    struct party party = { *step, gathering->parties->len == MAX_PARTIES, rankset_new(), NULL };
    rankset_add(party.ranks, rank);
    g_array_append_val(gathering->parties, party);
}

static void mark_absent(struct gathering *gathering, int rank)
{
    rankset_add(gathering->absent, rank);
    rankset_add(gathering->missing, rank);
}

static void join_recorded(struct scene *scene, struct gathering *gathering, const struct group *group,
                          int rank, const struct record_context *context)
{
    const struct record_step *recorded = index_step(scene->index, rank, context->id, gathering->number);
    if (!recorded)
        return;
    struct record_step step = *recorded;
    if (step.root >= 0)
        step.root = group_member_at(group, scene->snapshot, rank, context, step.root);
    gathering_join(gathering, rank, &step);
}

/* After a skipped call, MPI may pair steps whose numbers differ. */
static void compare_histories(const struct scene *scene, struct gathering *gathering, int viewer, int member,
                              const struct record_context *theirs)
{
    uint64_t shared = MIN(theirs->steps, gathering->number);
    const struct record_step *our_step = index_step(scene->index, viewer, theirs->id, shared),
                             *their_step = index_step(scene->index, member, theirs->id, shared);
    gathering->diverged |= our_step && their_step && our_step->history != their_step->history;
    gathering->has_failed_step |= (theirs->flags & CONTEXT_STEP_FAILED) != 0;
}

/* The recorder keeps few freed communicators. A member that has dropped this one is through with it. */
static bool has_freed(const struct scene *scene, int member, const struct record_context *context)
{
    const struct rank *rank = snapshot_rank(scene->snapshot, member);
    if (!rank_is_recorded(rank) || context->kind > CONTEXT_FILE ||
        index_context(scene->index, member, context->id) ||
        (rank_process_record(rank)->flags & (PROCESS_FORGOT_CONTEXTS | PROCESS_LOST_TRACK)) !=
            PROCESS_FORGOT_CONTEXTS)
        return false;
    /* Or it is still making it. */
    FOR_EACH (const struct record_thread, thread, rank->queues.record[RECORD_THREADS])
        if (g_strcmp0(thread->call, context->call) == 0 && thread->call)
            return false;
    return true;
}

struct gathering *gathering_at(struct scene *scene, int rank, const struct record_context *context,
                               uint64_t number)
{
    struct gathering *gathering = hash3_get(scene->gatherings, context->id, (int64_t)number, 0);
    if (gathering)
        return gathering;
    gathering = gathering_new(number);
    hash3_set(scene->gatherings, context->id, (int64_t)number, 0, gathering);
    const struct group *group = index_group(scene->index, rank, context);
    rankset_add_all(gathering->members, group->sides[0]);
    rankset_add_all(gathering->members, group->sides[1]);
    FOR_EACH_RANK (member, gathering->members) {
        enum standing standing = index_standing(scene->index, member, context);
        const struct record_context *theirs =
            standing == STANDING_KNOWN ? index_context(scene->index, member, context->id) : NULL;
        if (theirs)
            compare_histories(scene, gathering, rank, member, theirs);
        if (theirs && theirs->steps >= number)
            join_recorded(scene, gathering, group, member, theirs);
        else if (theirs || standing == STANDING_UNTOUCHED)
            mark_absent(gathering, member);
        else if (!has_freed(scene, member, context))
            rankset_add(gathering->missing, member);
    }
    return gathering;
}

const rankset *gathering_awaited_by(struct gathering *gathering, int rank)
{
    FOR_EACH (struct party, party, gathering->parties) {
        if (!rankset_has(party->ranks, rank))
            continue;
        if (!party->awaited) {
            party->awaited = g_array_copy(gathering->missing);
            FOR_EACH (const struct party, other, gathering->parties)
                if (other != party)
                    rankset_add_all(party->awaited, other->ranks);
        }
        return party->awaited;
    }
    return gathering->missing;
}

void gathering_judge(struct scene *scene, struct need *need, const struct record_operation *operation)
{
    struct gathering *gathering = need->gathering =
        gathering_at(scene, need->rank, need->context, operation->sequence);
    rankset_add(gathering->inside, need->rank);
    need->kind = NEED_MEMBERS;
    need->awaited = gathering_awaited_by(gathering, need->rank);
    bool lacks_someone = need->awaited->len > 0;
    if (!lacks_someone)
        need->awaited = gathering->members;
    need->outlook = lacks_someone || gathering->diverged ? BLOCKED_SOFT : UNDER_WAY;
}

#include "diagnose/gathering.h"

#include "common/triples.h"
#include "diagnose/needs.h"

#include <string.h>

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
    if (our_step && their_step)
        gathering->diverged |= our_step->history != their_step->history;
    else
        gathering->uncompared |= shared > 0;
    our_step =
        index_step(scene->index, viewer, theirs->id, index_context(scene->index, viewer, theirs->id)->steps);
    their_step = index_step(scene->index, member, theirs->id, theirs->steps);
    gathering->level &= our_step && their_step && steps_agree(our_step, their_step);
}

struct gathering *gathering_at(struct scene *scene, int rank, const struct record_context *context,
                               uint64_t number)
{
    struct gathering *gathering = triples_get(scene->gatherings, context->id, (int64_t)number, 0);
    if (gathering)
        return gathering;
    gathering = gathering_new(number);
    gathering->level = true;
    triples_set(scene->gatherings, context->id, (int64_t)number, 0, gathering);
    const struct group *group = index_group(scene->index, rank, context);
    rankset_add_all(gathering->members, group->sides[0]);
    rankset_add_all(gathering->members, group->sides[1]);
    FOR_EACH_RANK (member, gathering->members) {
        enum standing standing = index_standing(scene->index, member, context);
        const struct record_context *theirs =
            standing == STANDING_KNOWN ? index_context(scene->index, member, context->id) : NULL;
        if (theirs)
            compare_histories(scene, gathering, rank, member, theirs);
        else
            gathering->level = false;
        if (theirs && theirs->steps >= number)
            join_recorded(scene, gathering, group, member, theirs);
        else if (theirs || standing == STANDING_UNTOUCHED)
            mark_absent(gathering, member);
        else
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

/* The members without whom the collective cannot end, on any MPI. NULL for none. */
static const rankset *indispensable(struct scene *scene, const struct need *need, uint32_t flags)
{
    const struct gathering *gathering = need->gathering;
    if (gathering->diverged || gathering->uncompared || gathering->parties->len > 1)
        return NULL;
    if (flags & OPERATION_NEEDS_PEER)
        return rankset_has(gathering->absent, need->peer) ? scene_one(scene, need->peer) : NULL;
    return (flags & OPERATION_NEEDS_ALL) && gathering->absent->len > 0 ? gathering->absent : NULL;
}

/* A rank that has left MPI may come back with a new session, and join this call then. */
static bool belongs_to_sessions(const struct need *need)
{
    return need->context->kind == CONTEXT_MEETING && need->call && strstr(need->call, "_from_group");
}

static bool some_finalizing(struct scene *scene, const rankset *ranks)
{
    bool is_new;
    rankset *finalizing = scene_set(scene, SET_FINALIZING, (uintptr_t)ranks, 0, &is_new);
    if (is_new)
        FOR_EACH_RANK (rank, ranks)
            if (scene->actors[rank].activity == FINALIZING)
                rankset_add(finalizing, rank);
    return finalizing->len > 0;
}

/* Of unknown sizes, only a barrier's and a constructor's are surely small. */
static bool moves_little(const struct record_operation *operation)
{
    if (operation->bytes >= 0)
        return operation->bytes <= LARGE_BYTES;
    return (operation->flags & OPERATION_NEEDS_ALL) ||
           g_strcmp0(operation->call, "MPI_Intercomm_create") == 0;
}

void gathering_judge(struct scene *scene, struct need *need, const struct record_operation *operation)
{
    struct gathering *gathering = need->gathering =
        gathering_at(scene, need->rank, need->context, operation->sequence);
    rankset_add(gathering->inside, need->rank);
    need->kind = NEED_MEMBERS;
    need->awaited = gathering_awaited_by(gathering, need->rank);
    bool lacks_someone = need->awaited->len > 0;
    bool is_small = moves_little(operation);
    if (!lacks_someone)
        need->awaited = gathering->members;
    need->releasers = indispensable(scene, need, operation->flags);
    if (need->releasers) {
        need->outlook = BLOCKED_HARD;
    } else if (!lacks_someone && !gathering->diverged) {
        need->outlook = UNDER_WAY;
        need->releasers = is_small ? gathering->members : NULL;
    } else {
        bool may_be_paired = !is_small && gathering->level && (gathering->diverged || gathering->uncompared);
        bool may_move = may_be_paired || need->bytes > LARGE_BYTES ||
                        (belongs_to_sessions(need) && some_finalizing(scene, gathering->absent));
        need->outlook = may_move ? DOUBTFUL : BLOCKED_SOFT;
        need->releasers = may_move ? NULL : gathering->members;
    }
}

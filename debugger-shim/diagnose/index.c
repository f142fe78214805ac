#include "diagnose/index.h"

#include "common/triples.h"

struct job_index {
    const struct snapshot *snapshot;
    GHashTable *contexts; /* by id and rank */
    GHashTable *channels; /* by id, rank and peer */
    GHashTable *steps; /* by id, rank and number */
    GHashTable *groups; /* by id; made on first need */
};

static void free_group(void *data)
{
    struct group *group = data;
    g_array_unref(group->sides[0]);
    g_array_unref(group->sides[1]);
    g_free(group);
}

struct job_index *job_index_new(const struct snapshot *snapshot)
{
    struct job_index *index = g_new(struct job_index, 1);
    *index = (struct job_index){ snapshot, triples_new(NULL), triples_new(NULL), triples_new(NULL),
                                 triples_new(free_group) };
    for (int i = 0; i < snapshot_size(snapshot); i++) {
        const struct rank *rank = snapshot_rank(snapshot, i);
        FOR_EACH (const struct record_context, context, rank->queues.record[RECORD_CONTEXTS])
            triples_set(index->contexts, context->id, i, 0, (void *)context);
        FOR_EACH (const struct record_channel, channel, rank->queues.record[RECORD_CHANNELS])
            triples_set(index->channels, rank_context(rank, channel->context)->id, i, channel->peer,
                        (void *)channel);
        FOR_EACH (const struct record_step, step, rank->queues.record[RECORD_STEPS])
            triples_set(index->steps, rank_context(rank, step->context)->id, i, step->number, (void *)step);
    }
    return index;
}

void job_index_free(struct job_index *index)
{
    g_hash_table_unref(index->contexts);
    g_hash_table_unref(index->channels);
    g_hash_table_unref(index->steps);
    g_hash_table_unref(index->groups);
    g_free(index);
}

const struct record_context *index_context(const struct job_index *index, int rank, uint64_t id)
{
    return triples_get(index->contexts, id, rank, 0);
}

const struct record_channel *index_channel(const struct job_index *index, int rank, uint64_t id, int peer)
{
    return triples_get(index->channels, id, rank, peer);
}

const struct record_step *index_step(const struct job_index *index, int rank, uint64_t id, uint64_t number)
{
    return triples_get(index->steps, id, rank, number);
}

enum standing index_standing(const struct job_index *index, int rank_index,
                             const struct record_context *context)
{
    const struct rank *rank = snapshot_rank(index->snapshot, rank_index);
    if (rank->presence == GONE)
        return STANDING_GONE;
    if (!rank_is_recorded(rank) || (rank_process(rank)->flags & PROCESS_LOST_TRACK) ||
        (context->flags & CONTEXT_FOREIGN))
        return STANDING_UNKNOWN;
    const struct record_context *own = index_context(index, rank_index, context->id);
    if (own)
        return own->flags & CONTEXT_FOREIGN ? STANDING_UNKNOWN : STANDING_KNOWN;
    /* The other kinds are made together, so a member without one is still making it, or named it otherwise.
     */
    bool made_alone = context->kind == CONTEXT_MEETING || context->kind == CONTEXT_PERSISTENT ||
                      context->kind == CONTEXT_PARTITIONED;
    return made_alone && !(rank_process(rank)->flags & PROCESS_FORGOT_CONTEXTS) ? STANDING_UNTOUCHED
                                                                                : STANDING_UNKNOWN;
}

static void add_run(rankset *set, const struct record_run *run)
{
    if (run->first < 0 || run->count < 1)
        return;
    int last = run->first + (run->count - 1) * run->stride, step = abs(run->stride);
    struct rank_range range = { MIN(run->first, last), MAX(run->first, last) };
    if (step <= 1)
        rankset_add_range(set, range);
    for (int rank = range.first; step > 1 && rank <= range.last; rank += step)
        rankset_add(set, rank);
}

const struct group *index_group(struct job_index *index, int rank, const struct record_context *context)
{
    /* Ranks do not agree on a foreign context's id, so each has its own group for it. */
    int owner = context->flags & CONTEXT_FOREIGN ? rank : -1;
    struct group *group = triples_get(index->groups, context->id, owner, 0);
    if (group)
        return group;
    group = g_new(struct group, 1);
    *group = (struct group){ .id = context->id,
                             .sides = { rankset_new(), rankset_new() },
                             .all_recorded = owner < 0 };
    const GArray *runs = snapshot_rank(index->snapshot, rank)->queues.record[RECORD_RUNS];
    int64_t position = 0;
    for (uint32_t i = 0; i < context->run_count; i++) {
        const struct record_run *run = &g_array_index(runs, struct record_run, context->first_run + i);
        add_run(group->sides[position >= context->size], run);
        position += run->count;
    }
    FOR_EACH_MEMBER (member, group) {
        enum standing standing = index_standing(index, member, context);
        group->all_recorded &= standing != STANDING_UNKNOWN;
        group->some_gone |= standing == STANDING_GONE;
    }
    triples_set(index->groups, context->id, owner, 0, group);
    return group;
}

int group_peer_side(const struct group *group, int rank)
{
    return group->sides[1]->len > 0 && rankset_has(group->sides[0], rank);
}

#include "diagnose/groups.h"

#include "common/hash3.h"
#include "snapshot/trim_groups.h"

struct listing {
    const struct record_context *context;
    const struct record_run *runs;
};

struct groups {
    const struct snapshot *snapshot;
    GHashTable *made; /* by id, and by rank for a foreign context; on first need */
    GHashTable *kept; /* the long listings, by id */
};

static void free_group(void *data)
{
    struct group *group = data;
    g_array_unref(group->sides[0]);
    g_array_unref(group->sides[1]);
    g_clear_pointer(&group->by_position, g_array_unref);
    g_free(group);
}

static struct listing listing_of(const struct snapshot *snapshot, int rank,
                                 const struct record_context *context)
{
    const struct record_rows *runs = snapshot_rank(snapshot, rank)->queues.record[RECORD_RUNS];
    return (struct listing){ context, context->run_count
                                          ? &g_array_index(runs, struct record_run, context->first_run)
                                          : NULL };
}

struct groups *groups_new(const struct snapshot *snapshot)
{
    struct groups *groups = g_new(struct groups, 1);
    *groups = (struct groups){ snapshot, hash3_new(free_group), hash3_new(g_free) };
    for (int rank = 0; rank < snapshot_size(snapshot); rank++) {
        FOR_EACH (const struct record_context, context,
                  snapshot_rank(snapshot, rank)->queues.record[RECORD_CONTEXTS]) {
            if (context->run_count <= MAX_UNTRIMMED_RUNS || (context->flags & CONTEXT_FOREIGN))
                continue;
            struct listing listing = listing_of(snapshot, rank, context);
            hash3_set(groups->kept, context->id, 0, 0, g_memdup2(&listing, sizeof listing));
        }
    }
    return groups;
}

void groups_free(struct groups *groups)
{
    g_hash_table_unref(groups->made);
    g_hash_table_unref(groups->kept);
    g_free(groups);
}

void group_append_runs(rankset *set, const struct record_run *runs, size_t count)
{
    for (const struct record_run *run = runs; count > 0; count--, run++) {
        if (run->first < 0 || run->count < 1)
            continue;
        int last = run->first + (run->count - 1) * run->stride, step = abs(run->stride);
        struct rank_range range = { MIN(run->first, last), MAX(run->first, last) };
        if (step <= 1)
            g_array_append_val(set, range);
        for (int rank = range.first; step > 1 && rank <= range.last; rank += step)
            rankset_append_unsorted(set, rank);
    }
}

static void fill(struct group *group, struct listing listing)
{
    if (listing.context->run_count > MAX_UNTRIMMED_RUNS)
        group->by_position = g_array_new(FALSE, FALSE, sizeof(int));
    group->first_size = listing.context->size;
    int64_t position = 0;
    for (uint32_t i = 0; i < listing.context->run_count; i++) {
        const struct record_run *run = &listing.runs[i];
        group_append_runs(group->sides[position >= group->first_size], run, 1);
        position += run->count;
        /* A run of strangers may claim any length, and only a foreign context has one. */
        if (run->first < 0)
            g_clear_pointer(&group->by_position, g_array_unref);
        for (int n = 0; group->by_position && n < run->count; n++)
            g_array_append_vals(group->by_position, &(int){ run->first + n * run->stride }, 1);
    }
    rankset_normalize(group->sides[0]);
    rankset_normalize(group->sides[1]);
}

struct group *groups_find(struct groups *groups, int rank, const struct record_context *context,
                          bool *is_new_ret)
{
    /* Ranks do not agree on a foreign context's id, so each has its own group for it. */
    int owner = context->flags & CONTEXT_FOREIGN ? rank : -1;
    struct group *group = hash3_get(groups->made, context->id, owner, 0);
    *is_new_ret = !group;
    if (group)
        return group;
    struct listing own = listing_of(groups->snapshot, rank, context);
    const struct listing *listing =
        context->flags & CONTEXT_UNLISTED ? hash3_get(groups->kept, context->id, 0, 0) : &own;
    group = g_new(struct group, 1);
    *group = (struct group){ .sides = { rankset_new(), rankset_new() }, .is_known = listing != NULL };
    if (listing)
        fill(group, *listing);
    hash3_set(groups->made, context->id, owner, 0, group);
    return group;
}

int group_member_at(const struct group *group, const struct snapshot *snapshot, int rank,
                    const struct record_context *context, int position)
{
    if (!group->by_position)
        return record_runs_at(listing_of(snapshot, rank, context).runs, context->run_count, position);
    guint size = group->by_position->len;
    if ((guint)position >= size)
        return RECORD_NONE;
    /* Each rank lists its own side first. */
    guint shift = rankset_has(group->sides[1], rank) ? group->first_size : 0;
    return g_array_index(group->by_position, int, (position + shift) % size);
}

int group_peer_side(const struct group *group, int rank)
{
    return group->sides[1]->len > 0 && rankset_has(group->sides[0], rank);
}

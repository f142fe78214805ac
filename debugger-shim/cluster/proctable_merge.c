#include "cluster/proctable_merge.h"

#include "common/error.h"
#include "common/foreach.h"
#include "common/hash3.h"
#include "snapshot/schema.h"

#include <string.h>

/* One world, across all nodes. */
struct merged_world {
    struct world world; /* first, for worlds_find_parent(). Its `ranks` are NULL unless a node has it now */
    const char *key; /* from world_id_key() */
    GPtrArray *last_nodes; /* for each rank, the node on which it was last seen */

    /* These belong to the current merge. */
    const struct node *first_node;
    bool spans_nodes;
    bool has_duplicate_ranks; /* so its key stands for several worlds */
};

static void free_world(void *data)
{
    g_ptr_array_unref(((struct merged_world *)data)->last_nodes);
    g_free(data);
}

static void clear_ranks(void *data)
{
    g_clear_pointer(&((struct merged_world *)data)->world.ranks, g_array_unref);
}

struct proctable_merger *proctable_merger_new(const char *first_world_name)
{
    struct proctable_merger *merger = g_new(struct proctable_merger, 1);
    *merger = (struct proctable_merger){ first_world_name, hash3_new(free_world), NULL };
    return merger;
}

void proctable_merger_free(struct proctable_merger *merger)
{
    g_hash_table_unref(merger->worlds);
    g_clear_pointer(&merger->world_table, g_variant_unref);
    g_free(merger);
}

static struct merged_world *find_world(const struct proctable_merger *merger, const char *key,
                                       int duplicate_index)
{
    return hash3_get(merger->worlds, (uintptr_t)key, duplicate_index, 0);
}

static void grow_world(struct merged_world *merged, int size)
{
    world_grow(&merged->world, size, RANK_UNREAD);
    g_ptr_array_set_size(merged->last_nodes, MAX((int)merged->last_nodes->len, size));
}

/* Also adds it to `worlds`, if this is the first node in this merge that has it. */
static struct merged_world *find_or_add_world(struct proctable_merger *merger, GPtrArray *worlds,
                                              const struct world *part, const struct node *node)
{
    const char *key = world_id_key(&part->id);
    struct merged_world *merged = find_world(merger, key, part->id.duplicate_index);
    if (!merged) {
        merged = g_new(struct merged_world, 1);
        *merged = (struct merged_world){ { part->id, part->is_countable, NULL },
                                         key,
                                         .last_nodes = g_ptr_array_new() };
        hash3_set(merger->worlds, (uintptr_t)key, part->id.duplicate_index, 0, merged);
    }
    if (!merged->world.ranks) {
        merged->world.ranks = g_array_new(FALSE, FALSE, sizeof(struct job_rank));
        merged->first_node = node;
        merged->spans_nodes = merged->has_duplicate_ranks = false;
        grow_world(merged, MAX(merged->world.id.size, 1));
        g_ptr_array_add(worlds, merged);
    }
    merged->spans_nodes |= merged->first_node != node;
    return merged;
}

/* An unreachable node's reply is an old one. It keeps the shape of the table, but its ranks stay unread. */
static void add_ranks(struct merged_world *merged, const GArray *ranks, const struct node *node,
                      bool is_local)
{
    FOR_EACH (const struct job_rank, rank, ranks) {
        grow_world(merged, rank->id.world_rank + 1);
        struct job_rank *entry = &g_array_index(merged->world.ranks, struct job_rank, rank->id.world_rank);
        merged->has_duplicate_ranks |= entry->id.host != NULL;
        merged->last_nodes->pdata[rank->id.world_rank] = (void *)node;
        if (!node->unreachable_reason)
            *entry = (struct job_rank){ is_local ? RANK_PRESENT : RANK_ELSEWHERE, .id = rank->id };
        entry->id.host = node->name;
    }
}

/* Whether several worlds have its key, and their ranks on different nodes cannot be matched up. */
static bool is_ambiguous(const struct proctable_merger *merger, const struct merged_world *merged)
{
    const struct merged_world *first = find_world(merger, merged->key, 0),
                              *second = find_world(merger, merged->key, 1);
    return merged->has_duplicate_ranks || (first && first->spans_nodes && second && second->world.ranks);
}

static bool has_listed_all_ranks(const struct node *node)
{
    return !node->unreachable_reason && node->reply && node->reply->job->is_exhaustive;
}

/* Whether every machine on which the job has a process has listed all of its ranks. */
static bool have_all_nodes_replied(const GPtrArray *nodes)
{
    int expected = 0, replied = 0;
    FOR_EACH_PTR (const struct node, node, nodes) {
        if (!has_listed_all_ranks(node))
            return false;
        expected = MAX(expected, node->reply->job->node_count);
        replied += node->is_expected && node->reply->job->in_node_count;
    }
    return expected > 0 && replied >= expected;
}

static void classify_missing_ranks(struct merged_world *merged, bool all_nodes_replied)
{
    FOR_EACH (struct job_rank, rank, merged->world.ranks) {
        if (rank->presence != RANK_UNREAD)
            continue;
        const struct node *node = merged->last_nodes->pdata[rank->id.world_rank];
        rank->id.host = node ? node->name : NULL;
        if (merged->world.is_countable && (node ? has_listed_all_ranks(node) : all_nodes_replied))
            rank->presence = RANK_GONE_OR_LATE;
    }
}

static int compare_worlds(const void *left, const void *right)
{
    const struct merged_world *a = *(struct merged_world *const *)left,
                              *b = *(struct merged_world *const *)right;
    return strverscmp(a->key, b->key) ?: a->world.id.duplicate_index - b->world.id.duplicate_index;
}

/* A persistent launcher runs several jobs, and nothing shows which of them spawned a world. In that case only
 * the selected world is kept. */
static bool drop_other_jobs(struct proctable_merger *merger, GPtrArray *worlds, GError **error)
{
    int launched = 0;
    struct world *selected = NULL;
    FOR_EACH_PTR (struct world, world, worlds) {
        launched += !world->id.spawned;
        if (!world->id.spawned && (!merger->first_world_name || merger->first_world_name == world->id.name))
            selected = world;
    }
    if (launched > 1 && !merger->first_world_name) {
        g_set_error(error, MPIWHY_ERROR, ERROR_USAGE,
                    "the launcher runs %d MPI jobs; name one by the pid of a rank, on that rank's node",
                    launched);
        return false;
    }
    if (launched > (selected ? 1 : 0)) {
        g_ptr_array_set_size(worlds, 0);
        if (selected)
            g_ptr_array_add(worlds, selected);
    }
    if (selected)
        merger->first_world_name = selected->id.name;
    return true;
}

static void fill_table(struct proctable_merger *merger, const GPtrArray *worlds, bool all_nodes_replied,
                       struct job *job)
{
    GVariantBuilder world_table = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE(WORLD_TABLE_TYPE));
    g_array_set_size(job->ranks, 0);
    const struct world_id first =
        worlds->len ? ((struct world *)worlds->pdata[0])->id : (struct world_id){ 0 };
    job->size_known = !first.spawned && first.size > 0;
    for (guint i = 0; i < worlds->len && job->ranks->len <= SNAPSHOT_MAX_RANKS; i++) {
        struct merged_world *merged = worlds->pdata[i];
        int number = (int)i + first.spawned; /* 0 is reserved for the world that the launcher started */
        bool stays_unread = is_ambiguous(merger, merged);
        classify_missing_ranks(merged, all_nodes_replied);
        if (stays_unread)
            FOR_EACH (struct job_rank, rank, merged->world.ranks)
                *rank = (struct job_rank){ RANK_UNREAD, .id.world_rank = rank->id.world_rank };
        job_add_world(job, &merged->world, number, worlds_find_parent(worlds, i));
        g_variant_builder_add(&world_table, "(^ayiii)", stays_unread ? "" : merged->key,
                              merged->world.id.duplicate_index, number, merged->world.ranks->len);
    }
    g_clear_pointer(&merger->world_table, g_variant_unref);
    merger->world_table = g_variant_ref_sink(g_variant_builder_end(&world_table));
}

bool proctable_merge(struct proctable_merger *merger, const GPtrArray *nodes, const struct node *local,
                     struct job *job, GError **error)
{
    g_autoptr(GPtrArray) all = g_ptr_array_new_with_free_func(clear_ranks);
    FOR_EACH_PTR (const struct node, node, nodes) {
        if (!node->reply)
            continue;
        job->has_recorder |= node->reply->job->has_recorder;
        FOR_EACH_PTR (const struct world, part, node->reply->job->worlds)
            add_ranks(find_or_add_world(merger, all, part, node), part->ranks, node, node == local);
    }
    g_autoptr(GPtrArray) worlds = g_ptr_array_new();
    g_ptr_array_extend(worlds, all, NULL, NULL);
    g_ptr_array_sort(worlds, compare_worlds);
    if (!drop_other_jobs(merger, worlds, error))
        return false;
    fill_table(merger, worlds, have_all_nodes_replied(nodes), job);
    return true;
}

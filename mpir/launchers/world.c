#include "mpir/launchers/world.h"

bool world_id_matches(const struct world_id *a, const struct world_id *b)
{
    return a->name == b->name && a->spawned == b->spawned && a->size == b->size;
}

const char *world_id_key(const struct world_id *id)
{
    g_autofree char *key = g_strdup_printf("%d %s %d", id->spawned, id->name ?: "", id->size);
    return g_intern_string(key);
}

static void world_free(void *world)
{
    g_array_unref(((struct world *)world)->ranks);
    g_free(world);
}

GPtrArray *worlds_new(void)
{
    return g_ptr_array_new_with_free_func(world_free);
}

struct world *worlds_add(GPtrArray *worlds, struct world_id id)
{
    struct world *world = g_new(struct world, 1);
    *world = (struct world){ id, .ranks = g_array_new(FALSE, FALSE, sizeof(struct job_rank)) };
    g_ptr_array_add(worlds, world);
    return world;
}

int worlds_count_matches(const GPtrArray *worlds, const struct world_id *id)
{
    int count = 0;
    for (guint i = 0; i < worlds->len; i++)
        count += world_id_matches(&((const struct world *)worlds->pdata[i])->id, id);
    return count;
}

int worlds_find_parent(const GPtrArray *worlds, guint index)
{
    const struct world_id *child = &((const struct world *)worlds->pdata[index])->id;
    int first = 0;
    for (guint i = 0; child->parent_name && i < index; i++) {
        const struct world *world = worlds->pdata[i];
        if (world->id.name == child->parent_name && child->parent_rank < (int)world->ranks->len)
            return first + child->parent_rank;
        first += (int)world->ranks->len;
    }
    return -1;
}

void world_grow(struct world *world, int size, enum rank_presence presence)
{
    for (int rank = (int)world->ranks->len; rank < size; rank++)
        g_array_append_vals(world->ranks, &(struct job_rank){ presence, .id.world_rank = rank }, 1);
}

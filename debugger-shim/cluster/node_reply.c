#include "cluster/node_reply.h"

#include "common/array.h"
#include "snapshot/schema.h"

const char *node_reply_world_id(const struct rank_env *seat)
{
    g_autofree char *id = g_strdup_printf("%d %s %d", seat->spawned, seat->world ?: "", seat->size);
    return g_intern_string(id);
}

int node_reply_duplicate_index(const struct local_job *local_job, guint world)
{
    const struct rank_env *own = &((struct world *)local_job->worlds->pdata[world])->env;
    int duplicate_index = 0;
    for (guint i = 0; i < world; i++)
        duplicate_index += seats_share_world(&((struct world *)local_job->worlds->pdata[i])->env, own);
    return duplicate_index;
}

static GVariant *encode_world(const struct world *world, int duplicate_index, GPtrArray *executables)
{
    g_autoptr(GArray) ranks = g_array_new(FALSE, FALSE, sizeof(struct reply_rank));
    FOR_EACH (const struct job_rank, rank, world->ranks) {
        if (rank->presence != RANK_PRESENT)
            continue;
        guint executable = executables->len;
        if (!g_ptr_array_find(executables, g_intern_string(rank->id.executable ?: ""), &executable))
            g_ptr_array_add(executables, (void *)g_intern_string(rank->id.executable ?: ""));
        struct reply_rank told = { rank->id.world_rank, rank->id.pid, rank->id.has_mpi, (gint32)executable };
        g_array_append_val(ranks, told);
    }
    const struct rank_env *seat = &world->env;
    return g_variant_new("(^ay^ay^aybbiii@a(iiii))", node_reply_world_id(seat), seat->world ?: "",
                         seat->parent_world ?: "", seat->spawned,
                         seat->size > 0 && (!seat->spawned || seat->local_size > 0), seat->size,
                         seat->parent_rank, duplicate_index,
                         g_variant_new_fixed_array(G_VARIANT_TYPE("(iiii)"), ranks->data, ranks->len,
                                                   sizeof(struct reply_rank)));
}

GVariant *node_reply_encode(const struct local_job *local_job)
{
    GVariantBuilder remote_hosts, worlds;
    g_variant_builder_init(&remote_hosts, G_VARIANT_TYPE("a(aybbaay)"));
    FOR_EACH (const struct remote_host, lead, local_job->remote_hosts)
        g_variant_builder_add(&remote_hosts, "(^aybb^aay)", lead->host, lead->is_untrusted,
                              lead->is_launcher_host, lead->shell ?: (char *[]){ NULL });
    g_autoptr(GPtrArray) executables = g_ptr_array_new();
    g_variant_builder_init(&worlds, G_VARIANT_TYPE("a" REPLY_WORLD_TYPE));
    for (guint i = 0; i < local_job->worlds->len; i++)
        g_variant_builder_add_value(
            &worlds,
            encode_world(local_job->worlds->pdata[i], node_reply_duplicate_index(local_job, i), executables));
    g_ptr_array_add(executables, NULL);
    return g_variant_new("(ibbbi^ay^aya(aybbaay)^aaya" REPLY_WORLD_TYPE ")", local_job->launcher_pid,
                         local_job->has_recorder, local_job->is_exhaustive, local_job->in_node_count,
                         local_job->node_count, local_job->allocation ?: "", local_job->allocated_nodes ?: "",
                         &remote_hosts, executables->pdata, &worlds);
}

static const char *intern_unless_empty(const char *text)
{
    return *text ? g_intern_string(text) : NULL;
}

/* Each seat takes memory in the table, so the worlds share `seats_left`. */
static bool decode_world(struct node_reply *reply, GVariant *encoded, int64_t *seats_left)
{
    const char *id, *name, *parent;
    gboolean spawned, is_countable;
    g_autoptr(GVariant) ranks = NULL;
    struct reply_world world = { 0 };
    g_variant_get(encoded, "(^&ay^&ay^&aybbiii@a(iiii))", &id, &name, &parent, &spawned, &is_countable,
                  &world.env.size, &world.env.parent_rank, &world.duplicate_index, &ranks);
    world.id = g_intern_string(id);
    world.env.world = intern_unless_empty(name);
    world.env.parent_world = world.env.parent_rank >= 0 ? intern_unless_empty(parent) : NULL;
    world.env.spawned = spawned;
    world.is_countable = is_countable;
    static const struct reply_rank none[1];
    world.ranks = g_variant_get_fixed_array(ranks, &world.rank_count, sizeof *world.ranks) ?: none;
    g_array_append_val(reply->worlds, world);
    guint size = world.env.size > 0 ? world.env.size : SNAPSHOT_MAX_RANKS;
    int seats = MAX(world.env.size, 1);
    for (const struct reply_rank *rank = world.ranks; rank < world.ranks + world.rank_count; rank++) {
        if ((guint)rank->world_rank >= size || rank->pid <= 0 ||
            (guint)rank->executable >= reply->executables->len)
            return false;
        seats = MAX(seats, rank->world_rank + 1);
    }
    return (*seats_left -= seats) >= 0 && (guint)world.duplicate_index < reply->worlds->len;
}

static void decode_leads(struct node_reply *reply, GVariantIter *remote_hosts)
{
    const char *host;
    gboolean is_untrusted, is_launcher_host;
    for (GStrv shell; g_variant_iter_next(remote_hosts, "(^&aybb^aay)", &host, &is_untrusted,
                                          &is_launcher_host, &shell);) {
        if (!*shell)
            g_clear_pointer(&shell, g_strfreev);
        g_array_append_vals(
            reply->remote_hosts,
            &(struct remote_host){ g_intern_string(host), shell, is_untrusted, is_launcher_host }, 1);
    }
}

struct node_reply *node_reply_decode(GVariant *encoded)
{
    struct node_reply *reply = g_new(struct node_reply, 1);
    /* Its parts point into one buffer only once it has been asked for that. */
    g_variant_get_data(encoded);
    gboolean has_recorder, is_exhaustive, in_node_count;
    int launcher_pid, node_count;
    const char *allocation, *nodes;
    g_autoptr(GVariantIter) remote_hosts = NULL, worlds = NULL;
    g_autofree const char **executables = NULL;
    g_variant_get(encoded, "(ibbbi^&ay^&aya(aybbaay)^a&aya" REPLY_WORLD_TYPE ")", &launcher_pid,
                  &has_recorder, &is_exhaustive, &in_node_count, &node_count, &allocation, &nodes,
                  &remote_hosts, &executables, &worlds);
    *reply = (struct node_reply){ launcher_pid,
                                  has_recorder,
                                  is_exhaustive,
                                  in_node_count,
                                  node_count,
                                  intern_unless_empty(allocation),
                                  intern_unless_empty(nodes),
                                  remote_hosts_new(),
                                  g_ptr_array_new(),
                                  g_array_new(FALSE, FALSE, sizeof(struct reply_world)),
                                  g_variant_ref(encoded) };
    decode_leads(reply, remote_hosts);
    for (const char **executable = executables; *executable; executable++)
        g_ptr_array_add(reply->executables, (void *)intern_unless_empty(*executable));
    bool is_sound = true;
    int64_t seats_left = SNAPSHOT_MAX_RANKS;
    for (GVariant *world; (world = g_variant_iter_next_value(worlds)); g_variant_unref(world))
        is_sound &= decode_world(reply, world, &seats_left);
    if (!is_sound)
        g_clear_pointer(&reply, node_reply_free);
    return reply;
}

void node_reply_free(struct node_reply *reply)
{
    g_array_unref(reply->remote_hosts);
    g_ptr_array_unref(reply->executables);
    g_array_unref(reply->worlds);
    g_variant_unref(reply->source);
    g_free(reply);
}

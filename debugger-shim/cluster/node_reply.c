#include "cluster/node_reply.h"

#include "common/array.h"
#include "snapshot/schema.h"

/* A rank on the wire. */
struct reply_rank {
    gint32 world_rank, pid, has_mpi;
    gint32 executable; /* an index into the reply's list of executables */
};

static GVariant *encode_world(const struct world *world, GPtrArray *executables)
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
    const struct world_id *id = &world->id;
    return g_variant_new("(^ay^aybbiii@a(iiii))", id->name ?: "", id->parent_name ?: "", id->spawned,
                         world->is_countable, id->size, id->parent_rank, id->duplicate_index,
                         g_variant_new_fixed_array(G_VARIANT_TYPE("(iiii)"), ranks->data, ranks->len,
                                                   sizeof(struct reply_rank)));
}

GVariant *node_reply_encode(const struct local_job *local_job)
{
    GVariantBuilder other_nodes, worlds;
    g_variant_builder_init(&other_nodes, G_VARIANT_TYPE("a(aybbaay)"));
    FOR_EACH (const struct remote_host, lead, local_job->other_nodes)
        g_variant_builder_add(&other_nodes, "(^aybb^aay)", lead->host, lead->is_untrusted,
                              lead->is_launcher_host, lead->shell ?: (char *[]){ NULL });
    g_autoptr(GPtrArray) executables = g_ptr_array_new();
    g_variant_builder_init(&worlds, G_VARIANT_TYPE("a" REPLY_WORLD_TYPE));
    FOR_EACH_PTR (const struct world, world, local_job->worlds)
        g_variant_builder_add_value(&worlds, encode_world(world, executables));
    g_ptr_array_add(executables, NULL);
    return g_variant_new("(ibbbi^ay^aya(aybbaay)^aaya" REPLY_WORLD_TYPE ")", local_job->launcher_pid,
                         local_job->has_recorder, local_job->is_exhaustive, local_job->in_node_count,
                         local_job->node_count, local_job->allocation ?: "", local_job->allocated_nodes ?: "",
                         &other_nodes, executables->pdata, &worlds);
}

static const char *intern_unless_empty(const char *text)
{
    return *text ? g_intern_string(text) : NULL;
}

/* Each rank takes memory in the process table, so all worlds share the budget `ranks_left`. */
static bool decode_world(GPtrArray *worlds, GVariant *encoded, const GPtrArray *executables,
                         int64_t *ranks_left)
{
    const char *name, *parent;
    gboolean spawned, is_countable;
    g_autoptr(GVariant) ranks = NULL;
    struct world_id id;
    g_variant_get(encoded, "(^&ay^&aybbiii@a(iiii))", &name, &parent, &spawned, &is_countable, &id.size,
                  &id.parent_rank, &id.duplicate_index, &ranks);
    id.name = intern_unless_empty(name);
    id.parent_name = id.parent_rank >= 0 ? intern_unless_empty(parent) : NULL;
    id.spawned = spawned;
    struct world *world = worlds_add(worlds, id);
    world->is_countable = is_countable;
    size_t count;
    const struct reply_rank *sent = g_variant_get_fixed_array(ranks, &count, sizeof *sent);
    guint limit = id.size > 0 ? id.size : SNAPSHOT_MAX_RANKS;
    int size = MAX(id.size, 1);
    for (size_t i = 0; i < count; i++) {
        if ((guint)sent[i].world_rank >= limit || sent[i].pid <= 0 ||
            (guint)sent[i].executable >= executables->len)
            return false;
        struct job_rank rank = { RANK_ELSEWHERE, .id = { .world_rank = sent[i].world_rank,
                                                         .pid = sent[i].pid,
                                                         .executable = executables->pdata[sent[i].executable],
                                                         .has_mpi = sent[i].has_mpi } };
        g_array_append_val(world->ranks, rank);
        size = MAX(size, sent[i].world_rank + 1);
    }
    return (*ranks_left -= size) >= 0 && (guint)id.duplicate_index < worlds->len;
}

static void decode_leads(struct node_reply *reply, GVariantIter *other_nodes)
{
    const char *host;
    gboolean is_untrusted, is_launcher_host;
    for (GStrv shell;
         g_variant_iter_next(other_nodes, "(^&aybb^aay)", &host, &is_untrusted, &is_launcher_host, &shell);) {
        if (!*shell)
            g_clear_pointer(&shell, g_strfreev);
        g_array_append_vals(
            reply->other_nodes,
            &(struct remote_host){ g_intern_string(host), shell, is_untrusted, is_launcher_host }, 1);
    }
}

struct node_reply *node_reply_decode(GVariant *encoded)
{
    struct node_reply *reply = g_new(struct node_reply, 1);
    gboolean has_recorder, is_exhaustive, in_node_count;
    int launcher_pid, node_count;
    const char *allocation, *nodes;
    g_autoptr(GVariantIter) other_nodes = NULL, worlds = NULL;
    g_autofree const char **executables = NULL;
    g_variant_get(encoded, "(ibbbi^&ay^&aya(aybbaay)^a&aya" REPLY_WORLD_TYPE ")", &launcher_pid,
                  &has_recorder, &is_exhaustive, &in_node_count, &node_count, &allocation, &nodes,
                  &other_nodes, &executables, &worlds);
    *reply = (struct node_reply){ launcher_pid,
                                  has_recorder,
                                  is_exhaustive,
                                  in_node_count,
                                  node_count,
                                  intern_unless_empty(allocation),
                                  intern_unless_empty(nodes),
                                  remote_hosts_new(),
                                  worlds_new() };
    decode_leads(reply, other_nodes);
    g_autoptr(GPtrArray) interned = g_ptr_array_new();
    for (const char **executable = executables; *executable; executable++)
        g_ptr_array_add(interned, (void *)intern_unless_empty(*executable));
    bool is_sound = true;
    int64_t ranks_left = SNAPSHOT_MAX_RANKS;
    for (GVariant *world; (world = g_variant_iter_next_value(worlds)); g_variant_unref(world))
        is_sound &= decode_world(reply->worlds, world, interned, &ranks_left);
    if (!is_sound)
        g_clear_pointer(&reply, node_reply_free);
    return reply;
}

void node_reply_free(struct node_reply *reply)
{
    g_array_unref(reply->other_nodes);
    g_ptr_array_unref(reply->worlds);
    g_free(reply);
}

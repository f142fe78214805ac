#include "cluster/node_reply.h"

#include "common/foreach.h"
#include "snapshot/schema.h"

struct encoded_rank {
    gint32 world_rank, pid, has_mpi, executable;
};

static GVariant *encode_world(const struct world *world, GPtrArray *executables)
{
    GVariantBuilder ranks = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE("a(iiii)"));
    FOR_EACH (const struct job_rank, rank, world->ranks) {
        if (rank->presence != RANK_PRESENT)
            continue;
        guint executable = executables->len;
        if (!g_ptr_array_find(executables, g_intern_string(rank->id.executable ?: ""), &executable))
            g_ptr_array_add(executables, (void *)g_intern_string(rank->id.executable ?: ""));
        g_variant_builder_add(&ranks, "(iiii)", rank->id.world_rank, rank->id.pid, rank->id.has_mpi,
                              executable);
    }
    const struct world_id *id = &world->id;
    return g_variant_new("(^ay^aybbiiia(iiii))", id->name ?: "", id->parent_name ?: "", id->spawned,
                         world->is_countable, id->size, id->parent_rank, id->duplicate_index, &ranks);
}

static GVariant *encode_job(const struct local_job *job)
{
    GVariantBuilder nodes = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE("a(ayaybb)"));
    FOR_EACH (const struct node, node, job->other_nodes)
        g_variant_builder_add(&nodes, "(^ay^aybb)", node->address, node->shell ?: "", node->is_untrusted,
                              node->is_launcher_host);
    g_autoptr(GPtrArray) executables = g_ptr_array_new();
    GVariantBuilder worlds = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE("a" REPLY_WORLD_TYPE));
    FOR_EACH_PTR (const struct world, world, job->worlds)
        g_variant_builder_add_value(&worlds, encode_world(world, executables));
    g_ptr_array_add(executables, NULL);
    return g_variant_new("(ibbbi^ay^ay@a*^aay@a*)", job->launcher_pid, job->has_recorder, job->is_exhaustive,
                         job->in_node_count, job->node_count, job->allocation ?: "",
                         job->allocated_nodes ?: "", g_variant_builder_end(&nodes), executables->pdata,
                         g_variant_builder_end(&worlds));
}

GBytes *node_reply_encode(const char *machine_id, const char *host_name, const struct local_job *job,
                          GVariant *result)
{
    g_autoptr(GVariant) reply = g_variant_ref_sink(g_variant_new(
        "(s^ay@" REPLY_JOB_TYPE "v)", machine_id, host_name, encode_job(job), result ?: g_variant_new("()")));
    return g_variant_get_data_as_bytes(reply);
}

static const char *intern_unless_empty(const char *text)
{
    return *text ? g_intern_string(text) : NULL;
}

/* Each rank takes memory in the process table, so all worlds share the budget `ranks_left`. */
static bool parse_world(GPtrArray *worlds, GVariant *encoded, const GPtrArray *executables,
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
    const struct encoded_rank *sent = g_variant_get_fixed_array(ranks, &count, sizeof *sent);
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

static bool parse_job(struct local_job *job, GVariant *encoded)
{
    gboolean has_recorder, is_exhaustive, in_node_count;
    const char *allocation, *node_list, *address, *shell;
    g_autoptr(GVariantIter) nodes = NULL, worlds = NULL;
    g_autofree const char **paths = NULL;
    g_variant_get(encoded, "(ibbbi^&ay^&aya*^a&aya*)", &job->launcher_pid, &has_recorder, &is_exhaustive,
                  &in_node_count, &job->node_count, &allocation, &node_list, &nodes, &paths, &worlds);
    job->has_recorder = has_recorder;
    job->is_exhaustive = is_exhaustive;
    job->in_node_count = in_node_count;
    job->allocation = intern_unless_empty(allocation);
    job->allocated_nodes = intern_unless_empty(node_list);
    for (gboolean is_untrusted, is_launcher_host;
         g_variant_iter_next(nodes, "(^&ay^&aybb)", &address, &shell, &is_untrusted, &is_launcher_host);) {
        struct node node = { .address = g_intern_string(address),
                             .shell = intern_unless_empty(shell),
                             .is_untrusted = is_untrusted,
                             .is_launcher_host = is_launcher_host };
        g_array_append_val(job->other_nodes, node);
    }
    g_autoptr(GPtrArray) executables = g_ptr_array_new();
    for (const char **path = paths; *path; path++)
        g_ptr_array_add(executables, (void *)intern_unless_empty(*path));
    bool is_valid = true;
    int64_t ranks_left = SNAPSHOT_MAX_RANKS;
    for (GVariant *world; (world = g_variant_iter_next_value(worlds)); g_variant_unref(world))
        is_valid &= parse_world(job->worlds, world, executables, &ranks_left);
    return is_valid;
}

struct node_reply *node_reply_parse(GBytes *message)
{
    g_autoptr(GVariant) encoded =
        g_variant_ref_sink(g_variant_new_from_bytes(G_VARIANT_TYPE(REPLY_TYPE), message, FALSE));
    g_autoptr(GVariant) job = NULL;
    GVariant *result;
    const char *machine_id, *host_name;
    g_variant_get(encoded, "(&s^&ay@rv)", &machine_id, &host_name, &job, &result);
    struct node_reply *reply = g_new(struct node_reply, 1);
    *reply = (struct node_reply){ g_intern_string(machine_id), g_intern_string(host_name),
                                  local_job_new(NULL, NULL, worlds_new()), result };
    if (!*machine_id || !parse_job(reply->job, job))
        g_clear_pointer(&reply, node_reply_free);
    return reply;
}

void node_reply_free(struct node_reply *reply)
{
    local_job_free(reply->job);
    g_clear_pointer(&reply->result, g_variant_unref);
    g_free(reply);
}

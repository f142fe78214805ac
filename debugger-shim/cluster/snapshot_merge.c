#include "cluster/snapshot_merge.h"

#include "collect/collect.h"
#include "collect/read_rank.h"
#include "snapshot/wire.h"

static struct snapshot *mark_unreachable(struct snapshot *snapshot, const GPtrArray *nodes,
                                         const struct job *job)
{
    g_autoptr(GHashTable) unreachable = g_hash_table_new(NULL, NULL);
    FOR_EACH_PTR (const struct node, node, nodes) {
        if (node->unreachable_reason) {
            snapshot_add_unreachable_node(snapshot, node->name, node->unreachable_reason);
            g_hash_table_add(unreachable, (void *)node->name);
        }
    }
    const char *not_found = g_hash_table_size(unreachable) ? "not found on the nodes that answered"
                                                           : "not found on any of the job's known nodes";
    for (int i = 0; i < snapshot_size(snapshot); i++) {
        const struct job_rank *listed = &g_array_index(job->ranks, struct job_rank, i);
        struct rank *rank = snapshot_rank(snapshot, i);
        rank->id.host = listed->id.host;
        rank->id.parent = listed->id.parent;
        bool is_unreachable = g_hash_table_contains(unreachable, listed->id.host);
        if (rank->presence == RANK_UNREAD && (is_unreachable || listed->presence == RANK_UNREAD))
            rank_mark_unread(rank, RANK_UNREAD, is_unreachable ? "on a node that did not answer" : not_found);
    }
    return snapshot;
}

struct snapshot *snapshot_merge_unread(const GPtrArray *nodes, const struct job *job)
{
    return mark_unreachable(collect_proctable(job), nodes, job);
}

struct snapshot *snapshot_merge_parts(const GPtrArray *nodes, const struct job *job)
{
    struct snapshot *snapshot = collect_proctable(job);
    FOR_EACH_PTR (struct node, node, nodes) {
        g_autoptr(GVariant) result = node->reply ? g_steal_pointer(&node->reply->result) : NULL;
        if (node->unreachable_reason || !result || !g_variant_is_of_type(result, G_VARIANT_TYPE_BYTESTRING))
            continue;
        g_autoptr(GBytes) part = g_variant_get_data_as_bytes(result);
        g_autoptr(GError) error = NULL;
        if (!wire_merge(snapshot, part, &error))
            node->unreachable_reason = g_intern_string(error->message);
    }
    return mark_unreachable(snapshot, nodes, job);
}

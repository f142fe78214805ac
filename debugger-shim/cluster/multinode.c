#include "cluster/multinode.h"

#include "cluster/proctable_merge.h"
#include "cluster/resolve_job_key.h"
#include "cluster/snapshot_merge.h"
#include "collect/ended_ranks.h"
#include "common/error.h"
#include "mpir/launchers/leftovers.h"
#include "scheduler/scheduler.h"

/* An inspection is repeated if it finds a new world or node. */
enum { MAX_INSPECTION_TRIES = 4 };

struct multinode *multinode_new(struct job *job, struct rank_cache *rank_cache,
                                const struct remote_options *remote, GError **error)
{
    struct node_set *set = node_set_new(job->local_job, rank_cache, remote, error);
    if (!set)
        return NULL;
    struct multinode *multinode = g_new(struct multinode, 1);
    *multinode = (struct multinode){ job, set, .merger = proctable_merger_new(job->first_world_name) };
    if (!resolve_job_key(set, job, &multinode->allocation, error)) {
        multinode_free(multinode);
        return NULL;
    }
    /* This machine is one of the job's nodes, unless the launcher is a scheduler's, which may run elsewhere.
     */
    set->local.is_expected |= !scheduler_target_of_key(set->job_key);
    return multinode;
}

void multinode_free(struct multinode *multinode)
{
    node_set_free(multinode->node_set);
    proctable_merger_free(multinode->merger);
    g_free(multinode);
}

static bool has_live_rank(const struct job *job)
{
    FOR_EACH (const struct job_rank, rank, job->ranks)
        if (rank->id.pid)
            return true;
    return false;
}

static bool set_ended_error(const struct job *job, GError **error)
{
    g_set_error(error, MPIWHY_ERROR, ERROR_GONE,
                "job %s ended during the inspection; `mpiwhy jobs` lists the jobs that are left",
                job_name(job));
    return false;
}

/* When an allocation ends it takes our agents with it, so its nodes only seem to be unreachable. */
static bool has_lost_allocation(const struct multinode *multinode)
{
    return multinode->allocation && !node_set_check_reachable(multinode->node_set, NULL) &&
           scheduler_of(multinode->allocation)
               ->has_ended(multinode->allocation, multinode->node_set->timeout);
}

/* Lists the ended ranks, and returns true, if the launcher still waits for a process on some node. */
static bool has_leftovers(struct multinode *multinode)
{
    int world_size;
    if (multinode->job->ranks->len > 0 || !node_set_check_complete(multinode->node_set, NULL) ||
        !ended_ranks_have_leftovers(node_set_broadcast(multinode->node_set, AGENT_READ_ENDED_RANKS, NULL),
                                    &world_size))
        return false;
    leftovers_list_ended_ranks(multinode->job, world_size);
    return true;
}

/* Rebuilds the job's process table from the latest replies. */
static bool update_ranks(struct multinode *multinode, GError **error)
{
    struct job *job = multinode->job;
    const struct node_set *set = multinode->node_set;
    if (job->local_job && job->local_job->launcher_pid && set->local.reply &&
        !set->local.reply->job->launcher_pid)
        return set_ended_error(job, error);
    if (!proctable_merge(multinode->merger, set->nodes, &set->local, job, error))
        return false;
    if (has_live_rank(job) || has_leftovers(multinode))
        return true;
    if (has_lost_allocation(multinode))
        return set_ended_error(job, error);
    if (node_set_check_complete(set, error))
        g_set_error(error, MPIWHY_ERROR, ERROR_GONE,
                    "job %s has no ranks on any of its nodes; try again if it is starting", job_name(job));
    return false;
}

bool multinode_find_ranks(struct multinode *multinode, GError **error)
{
    node_set_broadcast(multinode->node_set, AGENT_FIND_RANKS, NULL);
    return update_ranks(multinode, error);
}

struct host_pid multinode_launcher(const struct multinode *multinode)
{
    FOR_EACH_PTR (const struct node, node, multinode->node_set->nodes)
        if (node->reply && node->reply->job->launcher_pid)
            return (struct host_pid){ node->name, node->reply->job->launcher_pid };
    struct allocation step = { 0 };
    const char *target = scheduler_target_of_key(multinode->node_set->job_key);
    if (target)
        scheduler_of(target)->resolve(target, multinode->node_set->timeout, &step, NULL);
    return step.launcher;
}

struct snapshot *multinode_inspect(struct multinode *multinode, const struct collect_options *options,
                                   GError **error)
{
    struct node_set *set = multinode->node_set;
    const struct proctable_merger *merger = multinode->merger;
    for (int try = 0; try < MAX_INSPECTION_TRIES; try++) {
        if ((!merger->world_table || node_set_has_new_nodes(set)) && !multinode_find_ranks(multinode, error))
            return NULL;
        g_autoptr(GVariant) world_table = g_variant_ref(merger->world_table);
        gint64 asked_us = g_get_monotonic_time();
        node_set_broadcast(set, AGENT_INSPECT, agent_requests_inspect_arguments(world_table, options));
        if (!update_ranks(multinode, error))
            return NULL;
        if (!g_variant_equal(world_table, merger->world_table) || node_set_has_new_nodes(set))
            continue;
        struct snapshot *snapshot = snapshot_merge_parts(set->nodes, multinode->job);
        /* Nodes inspect at different moments. The first snapshot is dated at its last reply and later ones at
         * their request, so that every node has been watched for at least the time between them. */
        snapshot->time = (multinode->has_inspected ? asked_us : set->last_reply_us) * (MILLISECONDS / 1000);
        multinode->has_inspected = true;
        return snapshot;
    }
    g_set_error(error, MPIWHY_ERROR, ERROR_FAILED,
                "the worlds or nodes of job %s changed at each inspection; try again once it has started",
                job_name(multinode->job));
    return NULL;
}

bool multinode_signal(struct multinode *multinode, int number, GError **error)
{
    if (!multinode->merger->world_table && !multinode_find_ranks(multinode, error))
        return false;
    GVariant *arguments = g_variant_new("(@" WORLD_TABLE_TYPE "i)", multinode->merger->world_table, number);
    GHashTable *failures = node_set_broadcast(multinode->node_set, AGENT_SIGNAL, arguments);
    FOR_EACH_PTR (const struct node, node, multinode->node_set->nodes) {
        GVariant *failure = g_hash_table_lookup(failures, node->name);
        if (failure) {
            g_set_error_literal(error, MPIWHY_ERROR, ERROR_DENIED, g_variant_get_bytestring(failure));
            return false;
        }
    }
    return has_lost_allocation(multinode) || node_set_check_reachable(multinode->node_set, error);
}

char *multinode_learn(struct multinode *multinode, bool trust, GError **error)
{
    GHashTable *results = node_set_broadcast(multinode->node_set, AGENT_LEARN, g_variant_new_boolean(trust));
    const char *path = NULL;
    FOR_EACH (const struct job_rank, rank, multinode->job->ranks) {
        GVariant *result = g_hash_table_lookup(results, rank->id.host);
        gboolean has_learned = true;
        const char *text = NULL;
        if (result)
            g_variant_get(result, "(b^&ay)", &has_learned, &text);
        if (!has_learned) {
            g_set_error(error, MPIWHY_ERROR, ERROR_FAILED, "on %s: %s", rank->id.host, text);
            return NULL;
        }
        path = path ?: text;
    }
    return node_set_check_reachable(multinode->node_set, error) ? g_strdup(path) : NULL;
}

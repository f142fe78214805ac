#include "cluster/node_set.h"

#include "cluster/agent_pool.h"
#include "common/error.h"
#include "scheduler/scheduler.h"

/* Learning a layout may compile and run a small MPI job, more than once. */
enum { LEARN_TIMEOUT_FACTOR = 6 };

static void clear_node(void *node)
{
    g_clear_pointer(&((struct node *)node)->reply, node_reply_free);
}

struct node_set *node_set_new(const struct local_job *local, struct rank_cache *rank_cache,
                              const struct remote_options *remote, GError **error)
{
    struct transport *transport = transport_new(remote, local, error);
    if (!transport)
        return NULL;
    struct node_set *set = g_new(struct node_set, 1);
    *set = (struct node_set){ .timeout = remote_options_timeout(remote),
                              .local.name = g_intern_string(g_get_host_name()),
                              .nodes = g_ptr_array_new_with_free_func(clear_node),
                              .results = g_hash_table_new(NULL, NULL),
                              .pool = agent_pool_new(transport, remote),
                              .local_agent = agent_context_new(rank_cache, local ? local->launcher_pid : 0),
                              .added = g_hash_table_new(NULL, NULL),
                              .by_machine_id = g_hash_table_new(NULL, NULL),
                              .names = g_hash_table_new(NULL, NULL) };
    g_ptr_array_add(set->nodes, &set->local);
    return set;
}

void node_set_free(struct node_set *set)
{
    g_ptr_array_unref(set->nodes);
    g_hash_table_unref(set->results);
    agent_pool_free(set->pool);
    agent_context_free(set->local_agent);
    g_hash_table_unref(set->added);
    g_hash_table_unref(set->by_machine_id);
    g_hash_table_unref(set->names);
    g_clear_error(&set->listing_error);
    g_free(set);
}

static bool is_new_node(const struct node_set *set, const struct node *node)
{
    return !g_hash_table_contains(set->added, node->address) &&
           !(node->is_launcher_host && set->has_launcher);
}

static bool is_new_allocation(const struct node_set *set, const char *id, const char *node_list)
{
    return scheduler_of(id) && node_list && !g_hash_table_contains(set->added, node_list);
}

static void add_nodes(struct node_set *set, const GArray *nodes)
{
    FOR_EACH (const struct node, found, nodes) {
        if (!is_new_node(set, found))
            continue;
        g_hash_table_add(set->added, (void *)found->address);
        struct node *node = &set->local;
        if (!host_names_match(found->address, g_get_host_name())) {
            node = agent_pool_add(set->pool, *found);
            node->name = node->address;
            g_ptr_array_add(set->nodes, node);
        }
        node->is_expected = true;
    }
}

void node_set_add_allocation(struct node_set *set, const char *id, const char *node_list)
{
    if (!is_new_allocation(set, id, node_list))
        return;
    g_autoptr(GArray) nodes = g_array_new(FALSE, FALSE, sizeof(struct node));
    GError **error = set->listing_error ? NULL : &set->listing_error;
    if (scheduler_of(id)->list_nodes(id, node_list, set->timeout, nodes, error))
        add_nodes(set, nodes);
    g_hash_table_add(set->added, (void *)node_list);
}

bool node_set_has_new_nodes(const struct node_set *set)
{
    FOR_EACH_PTR (const struct node, node, set->nodes) {
        if (!node->reply)
            continue;
        if (is_new_allocation(set, node->reply->job->allocation, node->reply->job->allocated_nodes))
            return true;
        FOR_EACH (const struct node, other, node->reply->job->other_nodes)
            if (is_new_node(set, other))
                return true;
    }
    return false;
}

/* Names a node after its first reply. If the machine is already known by another address, it removes the node
 * and returns false. */
static bool identify_node(struct node_set *set, struct node *node)
{
    struct node *known = g_hash_table_lookup(set->by_machine_id, node->reply->machine_id);
    if (known && known != node && node != &set->local) {
        known->is_expected |= node->is_expected;
        agent_pool_remove(node);
        g_ptr_array_remove(set->nodes, node);
        return false;
    }
    g_hash_table_insert(set->by_machine_id, (void *)node->reply->machine_id, node);
    if (!known && *node->reply->host_name && g_hash_table_add(set->names, (void *)node->reply->host_name))
        node->name = node->reply->host_name;
    return true;
}

static void accept_reply(struct node_set *set, struct node *node, enum agent_method method, GBytes *message)
{
    SCOPED(node_reply) *reply = node_reply_parse(message);
    /* Another machine lacks this one's ranks, and that must not make them count as exited. */
    if (!reply || (node->reply && node->reply->machine_id != reply->machine_id)) {
        if (node != &set->local)
            agent_pool_reject(node, reply ? "another machine answered for it, or it has restarted"
                                          : "its answer has numbers that are out of bounds");
        return;
    }
    clear_node(node);
    node->reply = g_steal_pointer(&reply);
    set->last_reply_us = g_get_monotonic_time();
    set->has_launcher |= node->reply->job->launcher_pid != 0;
    if (!identify_node(set, node))
        return;
    GVariant *result = node->reply->result;
    g_hash_table_insert(set->results, (void *)node->name,
                        agent_requests_is_result(method, result) ? result : NULL);
    /* An inspection starts no new agent. It might be a second one on the same machine, and two cannot both
     * stop a rank. */
    if (method != AGENT_INSPECT) {
        node_set_add_allocation(set, node->reply->job->allocation, node->reply->job->allocated_nodes);
        add_nodes(set, node->reply->job->other_nodes);
    }
}

GHashTable *node_set_broadcast(struct node_set *set, enum agent_method method, GVariant *arguments)
{
    g_autoptr(GVariant) request = agent_requests_new(method, set->job_key, arguments),
                        ping = agent_requests_new(AGENT_FIND_RANKS, set->job_key, NULL);
    g_hash_table_remove_all(set->results);
    set->local.unreachable_reason = NULL;
    agent_pool_send(set->pool, request, ping, method == AGENT_LEARN ? LEARN_TIMEOUT_FACTOR : 1);
    /* The agents work while we handle the request for this machine. */
    GBytes *message = agent_requests_handle(set->local_agent, request);
    for (struct node *node = &set->local; node; node = agent_pool_next_reply(set->pool, &message)) {
        accept_reply(set, node, method, message);
        g_bytes_unref(message);
    }
    FOR_EACH_PTR (const struct node, node, set->nodes)
        if (node->unreachable_reason)
            g_hash_table_remove(set->results, node->name);
    return set->results;
}

bool node_set_check_reachable(const struct node_set *set, GError **error)
{
    const struct node *first = NULL;
    int count = 0;
    FOR_EACH_PTR (const struct node, node, set->nodes)
        if (node->unreachable_reason && count++ == 0)
            first = node;
    g_autofree char *others = count > 1 ? g_strdup_printf(" (nor did %d more)", count - 1) : NULL;
    if (first)
        g_set_error(error, MPIWHY_ERROR, ERROR_FAILED, "%s did not answer%s: %s", first->name, others ?: "",
                    first->unreachable_reason);
    return !first;
}

bool node_set_check_complete(const struct node_set *set, GError **error)
{
    if (set->listing_error)
        g_propagate_error(error, g_error_copy(set->listing_error));
    return !set->listing_error && node_set_check_reachable(set, error);
}

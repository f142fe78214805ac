/* The nodes of one job. It sends each request to all of them, this machine included, and adds the further
 * nodes that their replies name. */
#pragma once

#include "cluster/agent_requests.h"
#include "cluster/remote_options.h"

struct node_set {
    const char *job_key; /* must be set before the first request */
    double timeout;
    struct node local;
    GPtrArray *nodes; /* each machine once, beginning with `local` */
    GHashTable *results; /* see node_set_broadcast() */
    gint64 last_reply_us;

    struct agent_pool *pool;
    struct agent_context *local_agent;
    GHashTable *added; /* the addresses and node lists that have been added */
    GHashTable *by_machine_id, *names;
    bool has_launcher; /* some node has replied that the launcher runs there */
    GError *listing_error; /* the first failure to list an allocation's nodes */
};

/* `local` is NULL when the job has no process on this machine. */
struct node_set *node_set_new(const struct local_job *local, struct rank_cache *rank_cache,
                              const struct remote_options *remote, GError **error);
void node_set_free(struct node_set *set);

void node_set_add_allocation(struct node_set *set, const char *id, const char *node_list);

/* Whether the replies name a node that has not been added. Only an inspection leaves any. */
bool node_set_has_new_nodes(const struct node_set *set);

/* Returns once each node has replied or is unreachable. It maps the interned name of each node that replied
 * to its result, which is NULL or has the method's type. The table is valid until the next request.
 * `arguments` is floating, or NULL for none. */
GHashTable *node_set_broadcast(struct node_set *set, enum agent_method method, GVariant *arguments);

/* Both fail if some node did not reply to the last request, and name it. The second also fails if the nodes
 * of an allocation could not be listed. */
bool node_set_check_reachable(const struct node_set *set, GError **error);
bool node_set_check_complete(const struct node_set *set, GError **error);

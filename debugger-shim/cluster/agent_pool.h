/* The agents on a job's other nodes. They are all asked one question, side by side, and each has a deadline.
 */
#pragma once

#include "cluster/transport.h"

struct node {
    struct route route;
    const char *unreachable_reason; /* interned; why it has not answered, or NULL */
    GBytes *answer; /* in this round, or NULL */
    void *data; /* the caller's */
};

struct agent_pool;

/* Takes over the transport. */
struct agent_pool *agent_pool_new(struct transport *transport, const struct remote_options *remote);
void agent_pool_free(struct agent_pool *pool);

/* Takes over the route. The node joins the current round. */
struct node *agent_pool_add(struct agent_pool *pool, struct route route);

/* The node is asked nothing more. */
void agent_pool_dismiss(struct node *node);

/* Counts a node as silent, whose answer was of no use. */
void agent_pool_reject(struct node *node, const char *why);

/* Begins a round. Silent nodes are not waited for. Now and then they are asked `probe`, and if they answer
 * that, they take part in later rounds. `timeout_factor` multiplies the timeout. */
void agent_pool_send(struct agent_pool *pool, GVariant *request, GVariant *probe, int timeout_factor);

/* Waits for a node to answer. NULL when each has answered or is silent. */
struct node *agent_pool_next_reply(struct agent_pool *pool);

/* The agents on a job's other nodes. In each round they all get the same request at the same time, and each
 * has a deadline for its reply. */
#pragma once

#include "cluster/transport.h"

struct agent_pool;

/* The pool takes ownership of the transport. */
struct agent_pool *agent_pool_new(struct transport *transport, const struct remote_options *remote);
void agent_pool_free(struct agent_pool *pool);

/* Returns the pool's own copy of the node, which takes part in the current round. */
struct node *agent_pool_add(struct agent_pool *pool, struct node node);

/* Ends the node's agent. The node gets no further request. */
void agent_pool_remove(struct node *node);

/* Marks a node as unreachable because its reply was unusable. */
void agent_pool_reject(struct node *node, const char *reason);

/* Begins a round. It does not wait for unreachable nodes. Now and then they get `ping` in place of `request`,
 * and if they reply to that, they take part in later rounds. `timeout_factor` multiplies the timeout. */
void agent_pool_send(struct agent_pool *pool, GVariant *request, GVariant *ping, int timeout_factor);

/* Waits for the next reply, which the caller frees, and returns its node. Returns NULL once every node has
 * replied or is unreachable. */
struct node *agent_pool_next_reply(struct agent_pool *pool, GBytes **reply_ret);

/* The part of the agent pool that starts agents, receives their replies, and works out why one has failed. */
#pragma once

#include "cluster/agent_pool.h"
#include "cluster/child_pipes.h"

/* One running command, such as ssh, and the agents that it has started. */
struct agent_connection {
    struct agent_pool *pool;
    struct child_pipes *pipes;
    GPtrArray *agents;
    GHashTable *by_label;
    guint next_unlabelled; /* every agent before this index has a label */
    unsigned start_round;
    gint64 started_us;
    gint64 kill_us; /* when the command will be killed; 0 until the connection is closed */
    bool has_replied;
    bool needs_restart; /* one of its agents is stuck or was removed, so it gets no further request */
    char *stderr_line; /* the last one since a reply */
};

struct agent {
    struct node node; /* comes first, so that a pointer to either is a pointer to both */
    enum transport_kind transport_kind;
    struct agent_connection *connection; /* NULL while the agent is not running */
    const char *label; /* on its lines; NULL until it has replied over a shared connection */
    GBytes *message; /* its reply in this round, until the pool's caller takes it */
    unsigned awaited_round; /* 0 if no reply is due */
    gint64 asked_us; /* 0 until the request has been sent */
    gint64 backoff_us, retry_us; /* for an unreachable node */
    bool has_ever_replied;
    bool needs_own_connection;
    bool is_removed;
};

struct agent_pool {
    struct transport *transport;
    gint64 timeout_us, round_timeout_us;
    GPtrArray *agents, *connections;
    GQueue replied; /* of struct agent */
    unsigned round;
    char *request, *ping; /* from agent_format_request() */
    gint64 waiting_since_us; /* when we began to wait for this round's replies; 0 before that */
    gint64 next_check_us; /* when the agents' deadlines may next be checked */
    bool shows_progress, has_shown_progress;
};

/* Whether the round waits for this agent. An unreachable node's reply only shows that it is back. */
static inline bool agent_is_pending(const struct agent *agent)
{
    return agent->awaited_round && !agent->node.unreachable_reason;
}

/* Starts one command for agents that have the same transport, and passes it the current request. */
void agent_connection_start(struct agent_pool *pool, GPtrArray *agents);

/* Closes the command's input, and sends it the signal unless that is 0. Its agents can be started again. */
void agent_connection_close(struct agent_connection *connection, int signal);

/* After its command has exited, marks each of its agents as unreachable or lets it be started again. */
void agent_connection_handle_exit(struct agent_connection *connection);
void agent_connection_free(void *data);

/* These stop waiting for an agent and end it. The last two also make its node unreachable until a retry. */
void agent_abandon(struct agent *agent);
void agent_mark_unreachable(struct agent *agent, const char *reason);
void agent_time_out(struct agent_pool *pool, struct agent *agent);

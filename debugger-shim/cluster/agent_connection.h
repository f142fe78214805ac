/* Inside the fleet: starting its agents, hearing them, and telling why one is silent. */
#pragma once

#include "cluster/agent_pool.h"
#include "cluster/child_pipes.h"

/* A channel, and the agents behind it. */
struct agent_connection {
    struct agent_pool *pool;
    struct child_pipes *pipes;
    GPtrArray *agents;
    GHashTable *by_label;
    guint labelled; /* none of so many first agents is left without a label */
    unsigned launch_round;
    gint64 launched_us;
    gint64 kill_us; /* 0 until it is told to end */
    bool was_heard;
    bool is_tainted; /* one of its agents is stuck or unwanted, so it takes no further question */
    char *stderr_line; /* the last since an answer */
};

struct agent {
    struct node node;
    struct agent_connection *connection; /* NULL while none runs for it */
    const char *label; /* of its lines; NULL until it has shared a trunk and answered */
    unsigned awaited; /* the round whose answer is due, or 0 */
    gint64 asked_us; /* 0 until it has been asked */
    gint64 rest_us, retry_us; /* for a silent node */
    bool has_ever_answered;
    bool goes_alone;
    bool is_dismissed;
};

struct agent_pool {
    struct transport *transport;
    gint64 timeout_us, round_timeout_us;
    bool shows_progress;
    GPtrArray *agents, *connections;
    GQueue answered;
    unsigned round;
    char *request, *probe; /* as words */
    gint64 listening_us; /* since when this round's answers are read; 0 before */
    gint64 sweep_us; /* when all agents may next be gone through */
    bool has_shown_progress;
};

/* The answer of a silent node is only a sign of life, and is not waited for. */
static inline bool is_pending(const struct agent *agent)
{
    return agent->awaited && !agent->node.unreachable_reason;
}

/* Starts one command for the agents, which all go the same way, with the question that is due. */
void agent_connection_start(struct agent_pool *pool, GPtrArray *agents);

/* Hangs up, and sends the signal unless it is 0. Its agents can be started again. */
void agent_connection_close(struct agent_connection *connection, int signal);

/* Once its command has ended: each of its agents is silent now, or may be started again. */
void agent_connection_handle_exit(struct agent_pool *pool, struct agent_connection *connection);
void agent_connection_free(void *data);

/* Waits for it no more, and has it ended. The last two also mark it as silent, for a while. */
void agent_abandon(struct agent *agent);
void agent_mark_unreachable(struct agent *agent, const char *why);
void agent_time_out(struct agent_pool *pool, struct agent *agent);

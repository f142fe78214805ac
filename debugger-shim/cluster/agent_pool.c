#include "cluster/agent_pool.h"

#include "cluster/agent_connection.h"
#include "cluster/agent_main.h"
#include "common/foreach.h"

#include <errno.h>
#include <stdio.h>
#include <sys/resource.h>

/* At most this many commands start at once. Each counts as starting until it replies, or for STARTING_US. */
enum { MAX_STARTING = 32 };
#define STARTING_US G_TIME_SPAN_SECOND

#define POLL_INTERVAL_US (100 * G_TIME_SPAN_MILLISECOND)
#define PROGRESS_DELAY_US G_TIME_SPAN_SECOND

static void free_agent(void *data)
{
    g_clear_pointer(&((struct agent *)data)->message, g_bytes_unref);
    g_free(data);
}

struct agent_pool *agent_pool_new(struct transport *transport, const struct remote_options *remote)
{
    /* Each connection takes several descriptors. */
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit.rlim_max, limit.rlim_max });
    struct agent_pool *pool = g_new(struct agent_pool, 1);
    *pool = (struct agent_pool){ .transport = transport,
                                 .timeout_us = (gint64)(remote_options_timeout(remote) * G_TIME_SPAN_SECOND),
                                 .shows_progress = remote->shows_progress,
                                 .agents = g_ptr_array_new_with_free_func(free_agent),
                                 .connections = g_ptr_array_new_with_free_func(agent_connection_free) };
    return pool;
}

struct node *agent_pool_add(struct agent_pool *pool, struct node node)
{
    struct agent *agent = g_new(struct agent, 1);
    *agent = (struct agent){ .node = node };
    agent->transport_kind = transport_choose(pool->transport, &agent->node);
    agent->is_removed = agent->node.unreachable_reason;
    agent->awaited_round = agent->is_removed ? 0 : pool->round;
    g_ptr_array_add(pool->agents, agent);
    return &agent->node;
}

void agent_pool_remove(struct node *node)
{
    ((struct agent *)node)->is_removed = true;
    agent_abandon((struct agent *)node);
}

void agent_pool_reject(struct node *node, const char *reason)
{
    agent_mark_unreachable((struct agent *)node, reason);
}

/* One mpiexec starts all of its agents, and one scheduler command starts those of each allocation. */
static void add_to_group(GHashTable *groups, struct agent *agent)
{
    void *allocation = agent->transport_kind == TRANSPORT_SCHEDULER ? (void *)agent->node.allocation : NULL;
    if (!g_hash_table_contains(groups, allocation))
        g_hash_table_insert(groups, allocation, g_ptr_array_new());
    g_ptr_array_add(g_hash_table_lookup(groups, allocation), agent);
}

static void start_awaited_agents(struct agent_pool *pool)
{
    int starting = 0;
    gint64 now = g_get_monotonic_time();
    FOR_EACH_PTR (const struct agent_connection, connection, pool->connections)
        starting += !connection->has_replied && now < connection->started_us + STARTING_US;
    g_autoptr(GHashTable) groups = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    FOR_EACH_PTR (struct agent, agent, pool->agents) {
        if (!agent->awaited_round || agent->connection)
            continue;
        if (agent->transport_kind != TRANSPORT_SHELL && !agent->needs_own_connection) {
            add_to_group(groups, agent);
        } else if (starting++ < MAX_STARTING) {
            g_autoptr(GPtrArray) alone = g_ptr_array_new();
            g_ptr_array_add(alone, agent);
            if (agent->node.unreachable_reason)
                agent->awaited_round = pool->round;
            agent_connection_start(pool, alone);
        }
    }
    g_autoptr(GList) all = g_hash_table_get_values(groups);
    for (const GList *group = all; group; group = group->next)
        agent_connection_start(pool, group->data);
}

static void poll_connections(struct agent_pool *pool, gint64 wait_us)
{
    guint count = pool->connections->len;
    g_autofree struct pollfd *fds = g_new(struct pollfd, count * CHILD_OUTPUTS);
    int wait_ms = (int)(wait_us / G_TIME_SPAN_MILLISECOND);
    for (guint i = 0; i < count; i++) {
        const struct agent_connection *connection = pool->connections->pdata[i];
        int max_ms = child_pipes_prepare(connection->pipes, &fds[i * CHILD_OUTPUTS]);
        wait_ms = MIN(wait_ms, max_ms);
    }
    poll(fds, count * CHILD_OUTPUTS, wait_ms);
    gint64 now = g_get_monotonic_time();
    for (guint i = count; i-- > 0;) {
        struct agent_connection *connection = pool->connections->pdata[i];
        child_pipes_dispatch(connection->pipes, &fds[i * CHILD_OUTPUTS]);
        if (!connection->pipes->pid)
            agent_connection_handle_exit(connection);
        if (!connection->pipes->pid || (connection->kill_us && now > connection->kill_us))
            g_ptr_array_remove_index_fast(pool->connections, i);
    }
}

/* Returns how many agents are still pending. The time that we spent on this machine's own ranks does not
 * count against them. */
static guint enforce_deadlines(struct agent_pool *pool)
{
    guint pending = 0;
    gint64 now = g_get_monotonic_time();
    FOR_EACH_PTR (struct agent, agent, pool->agents) {
        gint64 since_us = MAX(agent->asked_us, agent_is_pending(agent) ? pool->waiting_since_us : 0);
        if (agent->awaited_round && agent->asked_us && now > since_us + pool->round_timeout_us)
            agent_time_out(pool, agent);
        pending += agent_is_pending(agent);
    }
    return pending;
}

static void show_progress(struct agent_pool *pool, guint pending)
{
    if (pending > 0 && g_get_monotonic_time() > pool->waiting_since_us + PROGRESS_DELAY_US)
        fprintf(stderr, "\r%s: waiting for %u of %u other nodes\033[K", program_invocation_short_name,
                pending, pool->agents->len);
    else if (pool->has_shown_progress)
        fputs("\r\033[K", stderr);
    else
        return;
    pool->has_shown_progress = pending > 0;
}

static void add_to_round(struct agent_pool *pool, struct agent *agent, gint64 now)
{
    g_clear_pointer(&agent->message, g_bytes_unref);
    if (agent->is_removed || agent->awaited_round || now < agent->retry_us)
        return;
    if (!agent->retry_us)
        agent->node.unreachable_reason = NULL;
    agent->awaited_round = pool->round;
    agent->asked_us = agent->connection ? now : 0;
}

void agent_pool_send(struct agent_pool *pool, GVariant *request, GVariant *ping, int timeout_factor)
{
    poll_connections(pool, 0);
    pool->round++;
    pool->round_timeout_us = timeout_factor * pool->timeout_us;
    pool->waiting_since_us = 0;
    g_free(pool->request);
    g_free(pool->ping);
    pool->request = agent_format_request(pool->round, request);
    pool->ping = agent_format_request(pool->round, ping);
    g_autofree char *line = g_strconcat(pool->request, "\n", NULL);
    FOR_EACH_PTR (struct agent_connection, connection, pool->connections) {
        const struct agent *first = connection->agents->pdata[0];
        if (connection->kill_us || (connection->agents->len == 1 && first->awaited_round))
            continue;
        if (connection->needs_restart || first->transport_kind == TRANSPORT_MPIEXEC)
            agent_connection_close(connection, connection->needs_restart ? SIGTERM : 0);
        else
            child_pipes_write(connection->pipes, line);
    }
    gint64 now = g_get_monotonic_time();
    FOR_EACH_PTR (struct agent, agent, pool->agents)
        add_to_round(pool, agent, now);
    start_awaited_agents(pool);
}

struct node *agent_pool_next_reply(struct agent_pool *pool, GBytes **reply_ret)
{
    pool->waiting_since_us = pool->waiting_since_us ?: g_get_monotonic_time();
    while (g_queue_is_empty(&pool->replied)) {
        /* Going through all agents after every reply would be quadratic, so there is a pause of a microsecond
         * for each agent in between. */
        gint64 now = g_get_monotonic_time();
        if (now < pool->next_check_us) {
            poll_connections(pool, pool->next_check_us - now);
            continue;
        }
        pool->next_check_us = now + pool->agents->len;
        guint pending = enforce_deadlines(pool);
        if (pool->shows_progress)
            show_progress(pool, pending);
        if (pending == 0)
            return NULL;
        start_awaited_agents(pool);
        poll_connections(pool, POLL_INTERVAL_US);
    }
    struct agent *agent = g_queue_pop_head(&pool->replied);
    *reply_ret = g_steal_pointer(&agent->message);
    return *reply_ret ? &agent->node : agent_pool_next_reply(pool, reply_ret);
}

/* The commands get some time to clean up after themselves before they are killed. */
void agent_pool_free(struct agent_pool *pool)
{
    FOR_EACH_PTR (struct agent_connection, connection, pool->connections)
        if (!connection->kill_us)
            agent_connection_close(connection,
                                   connection->needs_restart || !connection->has_replied ? SIGTERM : 0);
    while (pool->connections->len > 0)
        poll_connections(pool, POLL_INTERVAL_US);
    g_ptr_array_unref(pool->connections);
    g_ptr_array_unref(pool->agents);
    g_queue_clear(&pool->replied);
    transport_free(pool->transport);
    g_free(pool->request);
    g_free(pool->ping);
    g_free(pool);
}

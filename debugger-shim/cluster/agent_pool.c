#include "cluster/agent_pool.h"

#include "cluster/agent_connection.h"
#include "cluster/agent_main.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>

/* So many commands may be starting at once. One that has had its time counts no longer, dead or not. */
enum { MOST_STARTS = 32 };
#define START_US G_TIME_SPAN_SECOND

#define TICK_US (100 * G_TIME_SPAN_MILLISECOND)
#define PROGRESS_DELAY_US G_TIME_SPAN_SECOND

static void free_agent(void *data)
{
    struct agent *agent = data;
    g_strfreev(agent->node.route.shell);
    g_clear_pointer(&agent->node.answer, g_bytes_unref);
    g_free(agent);
}

struct agent_pool *agent_pool_new(struct transport *transport, const struct remote_options *remote)
{
    /* Each channel takes four descriptors. */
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

struct node *agent_pool_add(struct agent_pool *pool, struct route route)
{
    struct agent *agent = g_new(struct agent, 1);
    *agent = (struct agent){ .node = { route, transport_refusal(pool->transport, &route) } };
    agent->is_dismissed = agent->node.unreachable_reason;
    agent->awaited = agent->is_dismissed ? 0 : pool->round;
    g_ptr_array_add(pool->agents, agent);
    return &agent->node;
}

void agent_pool_dismiss(struct node *node)
{
    ((struct agent *)node)->is_dismissed = true;
    agent_abandon((struct agent *)node);
}

void agent_pool_reject(struct node *node, const char *why)
{
    agent_mark_unreachable((struct agent *)node, why);
}

/* One mpiexec serves all of its agents, and one srun those of each allocation. */
static void join_party(GHashTable *parties, struct agent *agent)
{
    void *allocation =
        agent->node.route.transport_kind == TRANSPORT_SCHEDULER ? (void *)agent->node.route.allocation : NULL;
    if (!g_hash_table_contains(parties, allocation))
        g_hash_table_insert(parties, allocation, g_ptr_array_new());
    g_ptr_array_add(g_hash_table_lookup(parties, allocation), agent);
}

static void launch_due(struct agent_pool *pool)
{
    int starts = 0;
    gint64 now = g_get_monotonic_time();
    for (guint i = 0; i < pool->connections->len; i++) {
        const struct agent_connection *connection = pool->connections->pdata[i];
        starts += !connection->was_heard && now < connection->launched_us + START_US;
    }
    g_autoptr(GHashTable) parties =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    for (guint i = 0; i < pool->agents->len; i++) {
        struct agent *agent = pool->agents->pdata[i];
        if (!agent->awaited || agent->connection)
            continue;
        if (agent->node.route.transport_kind != TRANSPORT_SHELL && !agent->goes_alone) {
            join_party(parties, agent);
        } else if (starts++ < MOST_STARTS) {
            g_autoptr(GPtrArray) alone = g_ptr_array_new();
            g_ptr_array_add(alone, agent);
            if (agent->node.unreachable_reason)
                agent->awaited = pool->round;
            agent_connection_start(pool, alone);
        }
    }
    g_autoptr(GList) all = g_hash_table_get_values(parties);
    for (const GList *party = all; party; party = party->next)
        agent_connection_start(pool, party->data);
}

static void poll_connections(struct agent_pool *pool, gint64 wait_us)
{
    guint count = pool->connections->len;
    g_autofree struct pollfd *fds = g_new(struct pollfd, count * CHILD_OUTPUTS);
    int wait_ms = (int)(wait_us / G_TIME_SPAN_MILLISECOND);
    for (guint i = 0; i < count; i++) {
        int most_ms = child_pipes_prepare(((struct agent_connection *)pool->connections->pdata[i])->pipes,
                                          &fds[i * CHILD_OUTPUTS]);
        wait_ms = MIN(wait_ms, most_ms);
    }
    poll(fds, count * CHILD_OUTPUTS, wait_ms);
    gint64 now = g_get_monotonic_time();
    for (guint i = count; i-- > 0;) {
        struct agent_connection *connection = pool->connections->pdata[i];
        child_pipes_dispatch(connection->pipes, &fds[i * CHILD_OUTPUTS]);
        if (!connection->pipes->pid)
            agent_connection_handle_exit(pool, connection);
        if (!connection->pipes->pid || (connection->kill_us && now > connection->kill_us))
            g_ptr_array_remove_index_fast(pool->connections, i);
    }
}

/* Returns how many are still waited for. The time for which we were busy ourselves is not held against them.
 */
static guint enforce_deadlines(struct agent_pool *pool)
{
    guint pending = 0;
    gint64 now = g_get_monotonic_time();
    for (guint i = 0; i < pool->agents->len; i++) {
        struct agent *agent = pool->agents->pdata[i];
        gint64 since_us = is_pending(agent) ? MAX(agent->asked_us, pool->listening_us) : agent->asked_us;
        if (agent->awaited && agent->asked_us && now > since_us + pool->round_timeout_us)
            agent_time_out(pool, agent);
        pending += is_pending(agent);
    }
    return pending;
}

static void show_progress(struct agent_pool *pool, guint pending)
{
    if (!pool->shows_progress)
        return;
    if (pending > 0 && g_get_monotonic_time() > pool->listening_us + PROGRESS_DELAY_US)
        fprintf(stderr, "\r%s: waiting for %u of %u other nodes\033[K", program_invocation_short_name,
                pending, pool->agents->len);
    else if (pool->has_shown_progress)
        fputs("\r\033[K", stderr);
    else
        return;
    pool->has_shown_progress = pending > 0;
}

static void enlist(struct agent_pool *pool, struct agent *agent, gint64 now)
{
    g_clear_pointer(&agent->node.answer, g_bytes_unref);
    if (agent->is_dismissed || agent->awaited || now < agent->retry_us)
        return;
    if (!agent->retry_us)
        agent->node.unreachable_reason = NULL;
    agent->awaited = pool->round;
    agent->asked_us = agent->connection ? now : 0;
}

void agent_pool_send(struct agent_pool *pool, GVariant *request, GVariant *probe, int timeout_factor)
{
    poll_connections(pool, 0);
    pool->round++;
    pool->round_timeout_us = timeout_factor * pool->timeout_us;
    pool->listening_us = 0;
    g_free(pool->request);
    g_free(pool->probe);
    pool->request = agent_format_request(pool->round, request);
    pool->probe = agent_format_request(pool->round, probe);
    g_autofree char *line = g_strconcat(pool->request, "\n", NULL);
    for (guint i = 0; i < pool->connections->len; i++) {
        struct agent_connection *connection = pool->connections->pdata[i];
        const struct agent *first = connection->agents->pdata[0];
        if (connection->kill_us || (connection->agents->len == 1 && first->awaited))
            continue;
        if (connection->is_tainted)
            agent_connection_close(connection, SIGTERM);
        else if (first->node.route.transport_kind == TRANSPORT_MPIEXEC)
            agent_connection_close(connection, 0);
        else
            child_pipes_write(connection->pipes, line);
    }
    gint64 now = g_get_monotonic_time();
    for (guint i = 0; i < pool->agents->len; i++)
        enlist(pool, pool->agents->pdata[i], now);
    launch_due(pool);
}

struct node *agent_pool_next_reply(struct agent_pool *pool)
{
    pool->listening_us = pool->listening_us ?: g_get_monotonic_time();
    while (g_queue_is_empty(&pool->answered)) {
        /* A microsecond's pause for each agent keeps this linear when answers come one by one. */
        gint64 now = g_get_monotonic_time();
        if (now < pool->sweep_us) {
            poll_connections(pool, pool->sweep_us - now);
            continue;
        }
        pool->sweep_us = now + pool->agents->len;
        guint pending = enforce_deadlines(pool);
        show_progress(pool, pending);
        if (pending == 0)
            return NULL;
        launch_due(pool);
        poll_connections(pool, TICK_US);
    }
    struct node *node = g_queue_pop_head(&pool->answered);
    return node->answer ? node : agent_pool_next_reply(pool);
}

/* srun and mpiexec get the time to clean up after themselves. */
void agent_pool_free(struct agent_pool *pool)
{
    for (guint i = 0; i < pool->connections->len; i++) {
        struct agent_connection *connection = pool->connections->pdata[i];
        if (!connection->kill_us)
            agent_connection_close(connection,
                                   connection->is_tainted || !connection->was_heard ? SIGTERM : 0);
    }
    while (pool->connections->len > 0)
        poll_connections(pool, TICK_US);
    g_ptr_array_unref(pool->connections);
    g_ptr_array_unref(pool->agents);
    g_queue_clear(&pool->answered);
    transport_free(pool->transport);
    g_free(pool->request);
    g_free(pool->probe);
    g_free(pool);
}

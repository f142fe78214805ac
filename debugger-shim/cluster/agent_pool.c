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

struct fleet *fleet_new(struct transport *transport, const struct reach_options *reach)
{
    /* Each channel takes four descriptors. */
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit.rlim_max, limit.rlim_max });
    struct fleet *fleet = g_new(struct fleet, 1);
    *fleet = (struct fleet){ .transport = transport,
                             .timeout_us = (gint64)(reach_timeout(reach) * G_TIME_SPAN_SECOND),
                             .shows_progress = reach->shows_progress,
                             .agents = g_ptr_array_new_with_free_func(free_agent),
                             .trunks = g_ptr_array_new_with_free_func(trunk_free) };
    return fleet;
}

struct node *fleet_add(struct fleet *fleet, struct route route)
{
    struct agent *agent = g_new(struct agent, 1);
    *agent = (struct agent){ .node = { route, transport_refusal(fleet->transport, &route) } };
    agent->is_dismissed = agent->node.silence;
    agent->awaited = agent->is_dismissed ? 0 : fleet->round;
    g_ptr_array_add(fleet->agents, agent);
    return &agent->node;
}

void fleet_dismiss(struct node *node)
{
    ((struct agent *)node)->is_dismissed = true;
    agent_abandon((struct agent *)node);
}

void fleet_reject(struct node *node, const char *why)
{
    agent_silence((struct agent *)node, why);
}

/* One mpiexec serves all of its agents, and one srun those of each allocation. */
static void join_party(GHashTable *parties, struct agent *agent)
{
    void *allocation = agent->node.route.way == BY_SRUN ? (void *)agent->node.route.allocation : NULL;
    if (!g_hash_table_contains(parties, allocation))
        g_hash_table_insert(parties, allocation, g_ptr_array_new());
    g_ptr_array_add(g_hash_table_lookup(parties, allocation), agent);
}

static void launch_due(struct fleet *fleet)
{
    int starts = 0;
    gint64 now = g_get_monotonic_time();
    for (guint i = 0; i < fleet->trunks->len; i++) {
        const struct trunk *trunk = fleet->trunks->pdata[i];
        starts += !trunk->was_heard && now < trunk->launched_us + START_US;
    }
    g_autoptr(GHashTable) parties =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    for (guint i = 0; i < fleet->agents->len; i++) {
        struct agent *agent = fleet->agents->pdata[i];
        if (!agent->awaited || agent->trunk)
            continue;
        if (agent->node.route.way != BY_SHELL && !agent->goes_alone) {
            join_party(parties, agent);
        } else if (starts++ < MOST_STARTS) {
            g_autoptr(GPtrArray) alone = g_ptr_array_new();
            g_ptr_array_add(alone, agent);
            if (agent->node.silence)
                agent->awaited = fleet->round;
            trunk_launch(fleet, alone);
        }
    }
    g_autoptr(GList) all = g_hash_table_get_values(parties);
    for (const GList *party = all; party; party = party->next)
        trunk_launch(fleet, party->data);
}

static void serve_trunks(struct fleet *fleet, gint64 wait_us)
{
    guint count = fleet->trunks->len;
    g_autofree struct pollfd *sources = g_new(struct pollfd, count * CHANNEL_SOURCES);
    int wait_ms = (int)(wait_us / G_TIME_SPAN_MILLISECOND);
    for (guint i = 0; i < count; i++) {
        int most_ms = channel_prepare(((struct trunk *)fleet->trunks->pdata[i])->channel,
                                      &sources[i * CHANNEL_SOURCES]);
        wait_ms = MIN(wait_ms, most_ms);
    }
    poll(sources, count * CHANNEL_SOURCES, wait_ms);
    gint64 now = g_get_monotonic_time();
    for (guint i = count; i-- > 0;) {
        struct trunk *trunk = fleet->trunks->pdata[i];
        channel_serve(trunk->channel, &sources[i * CHANNEL_SOURCES]);
        if (!trunk->channel->pid)
            trunk_handle_end(fleet, trunk);
        if (!trunk->channel->pid || (trunk->kill_us && now > trunk->kill_us))
            g_ptr_array_remove_index_fast(fleet->trunks, i);
    }
}

/* Returns how many are still waited for. The time for which we were busy ourselves is not held against them.
 */
static guint enforce_deadlines(struct fleet *fleet)
{
    guint pending = 0;
    gint64 now = g_get_monotonic_time();
    for (guint i = 0; i < fleet->agents->len; i++) {
        struct agent *agent = fleet->agents->pdata[i];
        gint64 since_us = is_pending(agent) ? MAX(agent->asked_us, fleet->listening_us) : agent->asked_us;
        if (agent->awaited && agent->asked_us && now > since_us + fleet->round_timeout_us)
            agent_time_out(fleet, agent);
        pending += is_pending(agent);
    }
    return pending;
}

static void show_progress(struct fleet *fleet, guint pending)
{
    if (!fleet->shows_progress)
        return;
    if (pending > 0 && g_get_monotonic_time() > fleet->listening_us + PROGRESS_DELAY_US)
        fprintf(stderr, "\r%s: waiting for %u of %u other nodes\033[K", program_invocation_short_name,
                pending, fleet->agents->len);
    else if (fleet->has_shown_progress)
        fputs("\r\033[K", stderr);
    else
        return;
    fleet->has_shown_progress = pending > 0;
}

static void enlist(struct fleet *fleet, struct agent *agent, gint64 now)
{
    g_clear_pointer(&agent->node.answer, g_bytes_unref);
    if (agent->is_dismissed || agent->awaited || now < agent->retry_us)
        return;
    if (!agent->retry_us)
        agent->node.silence = NULL;
    agent->awaited = fleet->round;
    agent->asked_us = agent->trunk ? now : 0;
}

void fleet_ask(struct fleet *fleet, GVariant *question, GVariant *probe, int patience)
{
    serve_trunks(fleet, 0);
    fleet->round++;
    fleet->round_timeout_us = patience * fleet->timeout_us;
    fleet->listening_us = 0;
    g_free(fleet->question);
    g_free(fleet->probe);
    fleet->question = agent_word(fleet->round, question);
    fleet->probe = agent_word(fleet->round, probe);
    g_autofree char *line = g_strconcat(fleet->question, "\n", NULL);
    for (guint i = 0; i < fleet->trunks->len; i++) {
        struct trunk *trunk = fleet->trunks->pdata[i];
        const struct agent *first = trunk->agents->pdata[0];
        if (trunk->kill_us || (trunk->agents->len == 1 && first->awaited))
            continue;
        if (trunk->is_tainted)
            trunk_end(trunk, SIGTERM);
        else if (first->node.route.way == BY_MPIEXEC)
            trunk_end(trunk, 0);
        else
            channel_write(trunk->channel, line);
    }
    gint64 now = g_get_monotonic_time();
    for (guint i = 0; i < fleet->agents->len; i++)
        enlist(fleet, fleet->agents->pdata[i], now);
    launch_due(fleet);
}

struct node *fleet_next(struct fleet *fleet)
{
    fleet->listening_us = fleet->listening_us ?: g_get_monotonic_time();
    while (g_queue_is_empty(&fleet->answered)) {
        /* A microsecond's pause for each agent keeps this linear when answers come one by one. */
        gint64 now = g_get_monotonic_time();
        if (now < fleet->sweep_us) {
            serve_trunks(fleet, fleet->sweep_us - now);
            continue;
        }
        fleet->sweep_us = now + fleet->agents->len;
        guint pending = enforce_deadlines(fleet);
        show_progress(fleet, pending);
        if (pending == 0)
            return NULL;
        launch_due(fleet);
        serve_trunks(fleet, TICK_US);
    }
    struct node *node = g_queue_pop_head(&fleet->answered);
    return node->answer ? node : fleet_next(fleet);
}

/* srun and mpiexec get the time to clean up after themselves. */
void fleet_free(struct fleet *fleet)
{
    for (guint i = 0; i < fleet->trunks->len; i++) {
        struct trunk *trunk = fleet->trunks->pdata[i];
        if (!trunk->kill_us)
            trunk_end(trunk, trunk->is_tainted || !trunk->was_heard ? SIGTERM : 0);
    }
    while (fleet->trunks->len > 0)
        serve_trunks(fleet, TICK_US);
    g_ptr_array_unref(fleet->trunks);
    g_ptr_array_unref(fleet->agents);
    g_queue_clear(&fleet->answered);
    transport_free(fleet->transport);
    g_free(fleet->question);
    g_free(fleet->probe);
    g_free(fleet);
}

#include "cluster/agent_connection.h"

#include "cluster/agent_main.h"
#include "common/foreach.h"
#include "scheduler/scheduler.h"

#include <sys/wait.h>

/* If a shared connection fails without any reply, its nodes are tried one by one only up to this number. */
enum { MAX_SEPARATE_RETRIES = 16 };

#define FIRST_BACKOFF_US (10 * G_TIME_SPAN_SECOND)
#define MAX_BACKOFF_US (5 * G_TIME_SPAN_MINUTE)
#define EXIT_TIMEOUT_US (2 * G_TIME_SPAN_SECOND)

enum { SSH_FAILED = 255 };

void agent_connection_free(void *data)
{
    struct agent_connection *connection = data;
    g_clear_pointer(&connection->pipes, child_pipes_free);
    g_ptr_array_unref(connection->agents);
    g_hash_table_unref(connection->by_label);
    g_free(connection->stderr_line);
    g_free(connection);
}

void agent_connection_close(struct agent_connection *connection, int signal)
{
    FOR_EACH_PTR (struct agent, agent, connection->agents)
        if (agent->connection == connection)
            agent->connection = NULL;
    child_pipes_close_input(connection->pipes);
    if (signal)
        child_pipes_signal(connection->pipes, signal);
    connection->kill_us = g_get_monotonic_time() + EXIT_TIMEOUT_US;
}

void agent_abandon(struct agent *agent)
{
    struct agent_connection *connection = g_steal_pointer(&agent->connection);
    agent->awaited_round = 0;
    if (connection && connection->agents->len == 1)
        agent_connection_close(connection, SIGTERM);
    else if (connection)
        connection->needs_restart = true;
}

void agent_mark_unreachable(struct agent *agent, const char *reason)
{
    agent->node.unreachable_reason = g_intern_string(reason);
    g_clear_pointer(&agent->message, g_bytes_unref);
    agent->backoff_us = CLAMP(2 * agent->backoff_us, FIRST_BACKOFF_US, MAX_BACKOFF_US);
    agent->retry_us = g_get_monotonic_time() + agent->backoff_us;
    agent->needs_own_connection = true;
    agent_abandon(agent);
}

static const char *without_domain(const char *host)
{
    g_autofree char *name = g_strndup(host, strcspn(host, "."));
    return g_intern_string(name);
}

/* An agent labels its lines with its own host name, which under mpiexec need not be the address that we gave.
 * A label that matches no address is therefore assigned for good to the next agent that has none. */
static struct agent *agent_of_label(struct agent_connection *connection, const char *label)
{
    struct agent *found = connection->agents->pdata[0];
    if (connection->agents->len == 1)
        return found->connection == connection ? found : NULL;
    found = g_hash_table_lookup(connection->by_label, label)
                ?: g_hash_table_lookup(connection->by_label, without_domain(label));
    if (found && found->label && found->label != label)
        found = NULL;
    while (!found && connection->next_unlabelled < connection->agents->len) {
        struct agent *agent = connection->agents->pdata[connection->next_unlabelled++];
        if (!agent->label && agent->connection == connection)
            found = agent;
    }
    if (!found || found->connection != connection)
        return NULL;
    g_hash_table_insert(connection->by_label, (void *)label, found);
    found->label = label;
    return found;
}

/* A reply to an earlier round is dropped, since it would show its node at another moment than the others. */
static void on_message(const char *label, unsigned round, GBytes *message, void *data)
{
    struct agent_connection *connection = data;
    struct agent *agent = agent_of_label(connection, label);
    connection->has_replied = true;
    g_clear_pointer(&connection->stderr_line, g_free);
    if (!agent || !agent->awaited_round || round != agent->awaited_round)
        return;
    if (agent_is_pending(agent)) {
        agent->message = g_bytes_ref(message);
        agent->backoff_us = 0;
        g_queue_push_tail(&connection->pool->replied, agent);
    }
    agent->awaited_round = 0;
    agent->has_ever_replied = true;
    agent->retry_us = 0;
}

static bool has_partial_reply(const struct agent *agent)
{
    const struct agent_connection *connection = agent->connection;
    return connection && framing_reader_has_partial(connection->pipes->reader,
                                                    connection->agents->len > 1 ? agent->node.address : NULL);
}

static bool is_scheduler_refusal(const char *line)
{
    for (size_t i = 0; line && schedulers[i]; i++)
        if (g_regex_match_simple(schedulers[i]->refusal_pattern, line, G_REGEX_RAW, 0))
            return true;
    return false;
}

/* Why the command ended without the agent's reply, and what the user can do. The caller frees it. */
static char *format_exit_reason(const struct agent *agent)
{
    const char *line = agent->connection->stderr_line;
    int status = agent->connection->pipes->status;
    if (has_partial_reply(agent))
        return g_strdup("its answer broke off, or was garbled");
    if (agent->has_ever_replied)
        return g_strconcat("its agent ended", line ? ": " : NULL, line, NULL);
    if (is_scheduler_refusal(line))
        return g_strconcat(line, "; run mpiwhy as the job's owner, or try `--via ssh`", NULL);
    line = line ?: "its agent ended without an answer";
    if (agent->transport_kind == TRANSPORT_SHELL && WIFEXITED(status) && WEXITSTATUS(status) == SSH_FAILED)
        return g_strdup(line);
    return g_strdup_printf("%s; it needs this same " PACKAGE_STRING " at %s, or where --agent says", line,
                           agent->connection->pool->transport->agent_path);
}

void agent_time_out(struct agent_pool *pool, struct agent *agent)
{
    g_autoptr(GString) reason = g_string_new(has_partial_reply(agent) ? "no complete answer" : "no answer");
    g_string_append_printf(reason, " within %g s", (double)pool->round_timeout_us / G_TIME_SPAN_SECOND);
    if (agent->connection && agent->connection->stderr_line)
        g_string_append_printf(reason, " (%s)", agent->connection->stderr_line);
    agent_mark_unreachable(agent, g_string_append(reason, "; --node-timeout allows more")->str);
}

/* A scheduler's command keeps running when one agent fails, and only reports that. It may have killed the
 * agent for another node's fault, so the agent is started once more by itself. */
static void on_stderr_line(const char *line, void *data)
{
    struct agent_connection *connection = data;
    for (size_t i = 0; schedulers[i]; i++) {
        g_auto(GStrv) parts =
            g_regex_split_simple(schedulers[i]->agent_failure_pattern, line, G_REGEX_RAW, 0);
        struct agent *agent = g_strv_length(parts) > 2
                                  ? g_hash_table_lookup(connection->by_label, g_intern_string(parts[1]))
                                  : NULL;
        if (agent && agent->connection == connection && connection->agents->len > 1) {
            agent->needs_own_connection = true;
            agent->connection = NULL;
        }
        /* If the agent exited by itself, its own last line says more. */
        if (agent && connection->stderr_line && g_strv_length(parts) > 3 && *parts[2])
            return;
    }
    g_free(connection->stderr_line);
    connection->stderr_line = g_strdup(line);
}

void agent_connection_start(struct agent_pool *pool, GPtrArray *agents)
{
    const struct agent *first = agents->pdata[0];
    GHashTable *by_label = g_hash_table_new(NULL, NULL);
    struct agent_connection *connection = g_new(struct agent_connection, 1);
    *connection = (struct agent_connection){ .pool = pool,
                                             .agents = g_ptr_array_ref(agents),
                                             .by_label = by_label,
                                             .start_round = first->awaited_round,
                                             .started_us = g_get_monotonic_time() };
    g_auto(GStrv) arguments = agent_arguments(agent_is_pending(first) ? pool->request : pool->ping,
                                              first->transport_kind != TRANSPORT_MPIEXEC);
    g_auto(GStrv) command = transport_command(pool->transport, first->transport_kind, agents, arguments);
    g_auto(GStrv) environment = transport_environment(pool->transport, first->transport_kind, &first->node);
    g_autoptr(GError) error = NULL;
    const struct child_pipes_listener listener = { on_message, on_stderr_line, connection };
    connection->pipes = child_pipes_open(command, environment, listener, &error);
    FOR_EACH_PTR (struct agent, agent, agents) {
        agent->asked_us = agent->asked_us ?: connection->started_us;
        g_hash_table_insert(by_label, (void *)agent->node.address, agent);
        if (!g_hash_table_contains(by_label, without_domain(agent->node.address)))
            g_hash_table_insert(by_label, (void *)without_domain(agent->node.address), agent);
        if (connection->pipes)
            agent->connection = connection;
        else
            agent_mark_unreachable(agent, error->message);
    }
    FOR_EACH_PTR (struct agent, agent, agents)
        if (agent->label)
            g_hash_table_insert(by_label, (void *)agent->label, agent);
    if (connection->pipes)
        g_ptr_array_add(pool->connections, connection);
    else
        agent_connection_free(connection);
}

void agent_connection_handle_exit(struct agent_connection *connection)
{
    guint count = connection->agents->len;
    /* One bad node can make a shared command fail for all, and agents' lines can garble each other. */
    bool retries_separately = count > 1 && (connection->has_replied || count <= MAX_SEPARATE_RETRIES);
    FOR_EACH_PTR (struct agent, agent, connection->agents) {
        if (agent->connection != connection)
            continue;
        /* After its first reply an agent exits by itself if it is idle, or if no input reaches it. */
        bool is_normal_exit = agent->awaited_round != connection->start_round &&
                              (connection->pipes->status == 0 || agent->transport_kind == TRANSPORT_MPIEXEC);
        agent->needs_own_connection |= !is_normal_exit;
        if (is_normal_exit || retries_separately) {
            agent->connection = NULL;
        } else {
            g_autofree char *reason = format_exit_reason(agent);
            agent_mark_unreachable(agent, reason);
        }
    }
}

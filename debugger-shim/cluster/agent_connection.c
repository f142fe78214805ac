#include "cluster/agent_connection.h"

#include "cluster/agent_main.h"

#include <signal.h>
#include <string.h>
#include <sys/wait.h>

/* When a launcher for many nodes gives no answer at all, up to so many are tried one by one. */
enum { MOST_TRIED_ALONE = 16 };

#define FIRST_REST_US (10 * G_TIME_SPAN_SECOND)
#define LONGEST_REST_US (5 * G_TIME_SPAN_MINUTE)
#define HANG_UP_US (2 * G_TIME_SPAN_SECOND)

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

static void detach(struct agent *agent)
{
    agent->connection = NULL;
}

void agent_connection_close(struct agent_connection *connection, int signal)
{
    for (guint i = 0; i < connection->agents->len; i++) {
        struct agent *agent = connection->agents->pdata[i];
        if (agent->connection == connection)
            detach(agent);
    }
    child_pipes_close_input(connection->pipes);
    if (signal)
        child_pipes_signal(connection->pipes, signal);
    connection->kill_us = g_get_monotonic_time() + HANG_UP_US;
}

void agent_abandon(struct agent *agent)
{
    struct agent_connection *connection = agent->connection;
    agent->awaited = 0;
    detach(agent);
    if (connection && connection->agents->len == 1)
        agent_connection_close(connection, SIGTERM);
    else if (connection)
        connection->is_tainted = true;
}

void agent_mark_unreachable(struct agent *agent, const char *why)
{
    agent->node.unreachable_reason = g_intern_string(why);
    g_clear_pointer(&agent->node.answer, g_bytes_unref);
    agent->rest_us = CLAMP(2 * agent->rest_us, FIRST_REST_US, LONGEST_REST_US);
    agent->retry_us = g_get_monotonic_time() + agent->rest_us;
    agent->goes_alone = true;
    agent_abandon(agent);
}

static const char *without_domain(const char *host)
{
    g_autofree char *name = g_strndup(host, strcspn(host, "."));
    return g_intern_string(name);
}

/* An mpiexec tells its agents nothing of the names by which we asked for them. So a label that fits no name
 * goes to the next agent that has none, for good. */
static struct agent *agent_of(struct agent_connection *connection, const char *label)
{
    if (connection->agents->len == 1)
        return ((struct agent *)connection->agents->pdata[0])->connection == connection
                   ? connection->agents->pdata[0]
                   : NULL;
    struct agent *found = g_hash_table_lookup(connection->by_label, label);
    found = found ?: g_hash_table_lookup(connection->by_label, without_domain(label));
    if (found && found->label && found->label != label)
        found = NULL;
    while (!found && connection->labelled < connection->agents->len) {
        struct agent *agent = connection->agents->pdata[connection->labelled++];
        if (!agent->label && agent->connection == connection)
            found = agent;
    }
    if (!found || found->connection != connection)
        return NULL;
    g_hash_table_insert(connection->by_label, (void *)label, found);
    found->label = label;
    return found;
}

/* An answer to an earlier round would show its node at another moment than the rest. */
static void on_message(const char *label, unsigned round, GBytes *message, void *data)
{
    struct agent_connection *connection = data;
    struct agent *agent = agent_of(connection, label);
    connection->was_heard = true;
    g_clear_pointer(&connection->stderr_line, g_free);
    if (!agent || !agent->awaited || round != agent->awaited)
        return;
    if (is_pending(agent)) {
        agent->node.answer = g_bytes_ref(message);
        agent->rest_us = 0;
        g_queue_push_tail(&connection->pool->answered, agent);
    }
    agent->awaited = 0;
    agent->has_ever_answered = true;
    agent->retry_us = 0;
}

static const char *last_stderr_line(const struct agent *agent)
{
    return agent->connection ? agent->connection->stderr_line : NULL;
}

static bool has_fragment(const struct agent *agent)
{
    const struct agent_connection *connection = agent->connection;
    return connection &&
           framing_reader_has_partial(connection->pipes->reader,
                                      connection->agents->len > 1 ? agent->node.route.host : NULL);
}

static void silence_by_end(struct agent_pool *pool, struct agent *agent, int status)
{
    g_autoptr(GString) why = g_string_new(last_stderr_line(agent));
    bool is_refused = g_str_has_prefix(why->str, "srun: error: Unable to");
    bool never_got_there = is_refused || (agent->node.route.transport_kind == TRANSPORT_SHELL &&
                                          WIFEXITED(status) && WEXITSTATUS(status) == SSH_FAILED);
    if (has_fragment(agent))
        g_string_assign(why, "its answer broke off, or was garbled");
    else if (agent->has_ever_answered)
        g_string_printf(why, "its agent ended%s%s", why->len ? ": " : "", last_stderr_line(agent) ?: "");
    else if (why->len == 0)
        g_string_assign(why, "its agent ended without an answer");
    else if (is_refused)
        g_string_append(why, "; run mpiwhy as the job's owner, or try `--via ssh`");
    if (!agent->has_ever_answered && !never_got_there && !has_fragment(agent))
        g_string_append_printf(why, "; it needs this very " PACKAGE_STRING " at %s, or where --agent says",
                               transport_agent(pool->transport));
    agent_mark_unreachable(agent, why->str);
}

void agent_time_out(struct agent_pool *pool, struct agent *agent)
{
    g_autoptr(GString) why = g_string_new(NULL);
    g_string_printf(why, "%s within %g s", has_fragment(agent) ? "no whole answer" : "no answer",
                    (double)pool->round_timeout_us / G_TIME_SPAN_SECOND);
    if (last_stderr_line(agent))
        g_string_append_printf(why, " (%s)", last_stderr_line(agent));
    g_string_append(why, "; --node-timeout allows more");
    agent_mark_unreachable(agent, why->str);
}

/* srun goes on when one of its tasks has failed, and says so. It may have killed that for another node's
 * fault. */
static void on_stderr_line(const char *line, void *data)
{
    struct agent_connection *connection = data;
    g_auto(GStrv) parts =
        g_regex_split_simple("^srun: error: (\\S+): task \\d+: (Exited)?", line, G_REGEX_RAW, 0);
    struct agent *agent = g_strv_length(parts) > 2
                              ? g_hash_table_lookup(connection->by_label, g_intern_string(parts[1]))
                              : NULL;
    if (agent && agent->connection == connection && connection->agents->len > 1) {
        agent->goes_alone = true;
        detach(agent);
    }
    /* What the task itself has said tells more. */
    if (agent && connection->stderr_line && g_str_equal(parts[2], "Exited"))
        return;
    g_free(connection->stderr_line);
    connection->stderr_line = g_strdup(line);
}

void agent_connection_start(struct agent_pool *pool, GPtrArray *agents)
{
    const struct agent *first = agents->pdata[0];
    struct agent_connection *connection = g_new(struct agent_connection, 1);
    *connection = (struct agent_connection){ .pool = pool,
                                             .agents = g_ptr_array_ref(agents),
                                             .by_label = g_hash_table_new(NULL, NULL),
                                             .launch_round = first->awaited,
                                             .launched_us = g_get_monotonic_time() };
    g_autofree const char **hosts = g_new0(const char *, agents->len + 1);
    for (guint i = 0; i < agents->len; i++)
        hosts[i] = ((struct agent *)agents->pdata[i])->node.route.host;
    enum transport_kind transport_kind = first->node.route.transport_kind;
    g_auto(GStrv) arguments =
        agent_arguments(is_pending(first) ? pool->request : pool->probe, transport_kind != TRANSPORT_MPIEXEC);
    g_auto(GStrv) command =
        transport_command(pool->transport, &first->node.route, (GStrv)hosts, (const char *const *)arguments);
    g_auto(GStrv) environment = transport_environment(pool->transport, transport_kind);
    g_autoptr(GError) error = NULL;
    connection->pipes =
        child_pipes_open(command, environment,
                         (struct child_pipes_listener){ on_message, on_stderr_line, connection }, &error);
    for (guint i = 0; i < agents->len; i++) {
        struct agent *agent = agents->pdata[i];
        agent->asked_us = agent->asked_us ?: connection->launched_us;
        g_hash_table_insert(connection->by_label, (void *)hosts[i], agent);
        if (!g_hash_table_contains(connection->by_label, without_domain(hosts[i])))
            g_hash_table_insert(connection->by_label, (void *)without_domain(hosts[i]), agent);
        if (connection->pipes)
            agent->connection = connection;
        else
            agent_mark_unreachable(agent, error->message);
    }
    for (guint i = 0; i < agents->len; i++) {
        struct agent *agent = agents->pdata[i];
        if (agent->label)
            g_hash_table_insert(connection->by_label, (void *)agent->label, agent);
    }
    if (connection->pipes)
        g_ptr_array_add(pool->connections, connection);
    else
        agent_connection_free(connection);
}

void agent_connection_handle_exit(struct agent_pool *pool, struct agent_connection *connection)
{
    int status = connection->pipes->status;
    bool is_shared = connection->agents->len > 1;
    for (guint i = 0; i < connection->agents->len; i++) {
        struct agent *agent = connection->agents->pdata[i];
        if (agent->connection != connection)
            continue;
        /* Agents end by themselves when idle, and where no input reaches them. */
        bool owed_nothing = agent->awaited != connection->launch_round;
        bool is_excused =
            owed_nothing && (status == 0 || agent->node.route.transport_kind == TRANSPORT_MPIEXEC);
        /* One bad node can spoil a launcher for all, and agents' lines can garble each other. */
        bool gets_second_chance =
            is_shared && (connection->was_heard || connection->agents->len <= MOST_TRIED_ALONE);
        agent->goes_alone |= !is_excused;
        if (is_excused || gets_second_chance)
            detach(agent);
        else
            silence_by_end(pool, agent, status);
    }
}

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

void trunk_free(void *data)
{
    struct trunk *trunk = data;
    g_clear_pointer(&trunk->channel, channel_free);
    g_ptr_array_unref(trunk->agents);
    g_hash_table_unref(trunk->by_label);
    g_free(trunk->complaint);
    g_free(trunk);
}

static void detach(struct agent *agent)
{
    agent->trunk = NULL;
}

void trunk_end(struct trunk *trunk, int signal)
{
    for (guint i = 0; i < trunk->agents->len; i++) {
        struct agent *agent = trunk->agents->pdata[i];
        if (agent->trunk == trunk)
            detach(agent);
    }
    channel_hang_up(trunk->channel);
    if (signal)
        channel_signal(trunk->channel, signal);
    trunk->kill_us = g_get_monotonic_time() + HANG_UP_US;
}

void agent_abandon(struct agent *agent)
{
    struct trunk *trunk = agent->trunk;
    agent->awaited = 0;
    detach(agent);
    if (trunk && trunk->agents->len == 1)
        trunk_end(trunk, SIGTERM);
    else if (trunk)
        trunk->is_tainted = true;
}

void agent_silence(struct agent *agent, const char *why)
{
    agent->node.silence = g_intern_string(why);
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
static struct agent *agent_of(struct trunk *trunk, const char *label)
{
    if (trunk->agents->len == 1)
        return ((struct agent *)trunk->agents->pdata[0])->trunk == trunk ? trunk->agents->pdata[0] : NULL;
    struct agent *found = g_hash_table_lookup(trunk->by_label, label);
    found = found ?: g_hash_table_lookup(trunk->by_label, without_domain(label));
    if (found && found->label && found->label != label)
        found = NULL;
    while (!found && trunk->labelled < trunk->agents->len) {
        struct agent *agent = trunk->agents->pdata[trunk->labelled++];
        if (!agent->label && agent->trunk == trunk)
            found = agent;
    }
    if (!found || found->trunk != trunk)
        return NULL;
    g_hash_table_insert(trunk->by_label, (void *)label, found);
    found->label = label;
    return found;
}

/* An answer to an earlier round would show its node at another moment than the rest. */
static void on_message(const char *label, unsigned round, GBytes *message, void *data)
{
    struct trunk *trunk = data;
    struct agent *agent = agent_of(trunk, label);
    trunk->was_heard = true;
    g_clear_pointer(&trunk->complaint, g_free);
    if (!agent || !agent->awaited || round != agent->awaited)
        return;
    if (is_pending(agent)) {
        agent->node.answer = g_bytes_ref(message);
        agent->rest_us = 0;
        g_queue_push_tail(&trunk->fleet->answered, agent);
    }
    agent->awaited = 0;
    agent->has_ever_answered = true;
    agent->retry_us = 0;
}

static const char *complaint_about(const struct agent *agent)
{
    return agent->trunk ? agent->trunk->complaint : NULL;
}

static bool has_fragment(const struct agent *agent)
{
    const struct trunk *trunk = agent->trunk;
    return trunk && line_reader_has_fragment(trunk->channel->reader,
                                             trunk->agents->len > 1 ? agent->node.route.host : NULL);
}

static void silence_by_end(struct fleet *fleet, struct agent *agent, int status)
{
    g_autoptr(GString) why = g_string_new(complaint_about(agent));
    bool is_refused = g_str_has_prefix(why->str, "srun: error: Unable to");
    bool never_got_there = is_refused || (agent->node.route.way == BY_SHELL && WIFEXITED(status) &&
                                          WEXITSTATUS(status) == SSH_FAILED);
    if (has_fragment(agent))
        g_string_assign(why, "its answer broke off, or was garbled");
    else if (agent->has_ever_answered)
        g_string_printf(why, "its agent ended%s%s", why->len ? ": " : "", complaint_about(agent) ?: "");
    else if (why->len == 0)
        g_string_assign(why, "its agent ended without an answer");
    else if (is_refused)
        g_string_append(why, "; run mpiwhy as the job's owner, or try `--via ssh`");
    if (!agent->has_ever_answered && !never_got_there && !has_fragment(agent))
        g_string_append_printf(why, "; it needs this very " PACKAGE_STRING " at %s, or where --agent says",
                               transport_agent(fleet->transport));
    agent_silence(agent, why->str);
}

void agent_time_out(struct fleet *fleet, struct agent *agent)
{
    g_autoptr(GString) why = g_string_new(NULL);
    g_string_printf(why, "%s within %g s", has_fragment(agent) ? "no whole answer" : "no answer",
                    (double)fleet->round_timeout_us / G_TIME_SPAN_SECOND);
    if (complaint_about(agent))
        g_string_append_printf(why, " (%s)", complaint_about(agent));
    g_string_append(why, "; --node-timeout allows more");
    agent_silence(agent, why->str);
}

/* srun goes on when one of its tasks has failed, and says so. It may have killed that for another node's
 * fault. */
static void on_complaint(const char *line, void *data)
{
    struct trunk *trunk = data;
    g_auto(GStrv) parts =
        g_regex_split_simple("^srun: error: (\\S+): task \\d+: (Exited)?", line, G_REGEX_RAW, 0);
    struct agent *agent =
        g_strv_length(parts) > 2 ? g_hash_table_lookup(trunk->by_label, g_intern_string(parts[1])) : NULL;
    if (agent && agent->trunk == trunk && trunk->agents->len > 1) {
        agent->goes_alone = true;
        detach(agent);
    }
    /* What the task itself has said tells more. */
    if (agent && trunk->complaint && g_str_equal(parts[2], "Exited"))
        return;
    g_free(trunk->complaint);
    trunk->complaint = g_strdup(line);
}

void trunk_launch(struct fleet *fleet, GPtrArray *agents)
{
    const struct agent *first = agents->pdata[0];
    struct trunk *trunk = g_new(struct trunk, 1);
    *trunk = (struct trunk){ .fleet = fleet,
                             .agents = g_ptr_array_ref(agents),
                             .by_label = g_hash_table_new(NULL, NULL),
                             .launch_round = first->awaited,
                             .launched_us = g_get_monotonic_time() };
    g_autofree const char **hosts = g_new0(const char *, agents->len + 1);
    for (guint i = 0; i < agents->len; i++)
        hosts[i] = ((struct agent *)agents->pdata[i])->node.route.host;
    enum way way = first->node.route.way;
    g_auto(GStrv) arguments =
        agent_arguments(is_pending(first) ? fleet->question : fleet->probe, way != BY_MPIEXEC);
    g_auto(GStrv) command =
        transport_command(fleet->transport, &first->node.route, (GStrv)hosts, (const char *const *)arguments);
    g_auto(GStrv) environment = transport_environment(fleet->transport, way);
    g_autoptr(GError) error = NULL;
    trunk->channel = channel_open(command, environment,
                                  (struct channel_listener){ on_message, on_complaint, trunk }, &error);
    for (guint i = 0; i < agents->len; i++) {
        struct agent *agent = agents->pdata[i];
        agent->asked_us = agent->asked_us ?: trunk->launched_us;
        g_hash_table_insert(trunk->by_label, (void *)hosts[i], agent);
        if (!g_hash_table_contains(trunk->by_label, without_domain(hosts[i])))
            g_hash_table_insert(trunk->by_label, (void *)without_domain(hosts[i]), agent);
        if (trunk->channel)
            agent->trunk = trunk;
        else
            agent_silence(agent, error->message);
    }
    for (guint i = 0; i < agents->len; i++) {
        struct agent *agent = agents->pdata[i];
        if (agent->label)
            g_hash_table_insert(trunk->by_label, (void *)agent->label, agent);
    }
    if (trunk->channel)
        g_ptr_array_add(fleet->trunks, trunk);
    else
        trunk_free(trunk);
}

void trunk_handle_end(struct fleet *fleet, struct trunk *trunk)
{
    int status = trunk->channel->status;
    bool is_shared = trunk->agents->len > 1;
    for (guint i = 0; i < trunk->agents->len; i++) {
        struct agent *agent = trunk->agents->pdata[i];
        if (agent->trunk != trunk)
            continue;
        /* Agents end by themselves when idle, and where no input reaches them. */
        bool owed_nothing = agent->awaited != trunk->launch_round;
        bool is_excused = owed_nothing && (status == 0 || agent->node.route.way == BY_MPIEXEC);
        /* One bad node can spoil a launcher for all, and agents' lines can garble each other. */
        bool gets_second_chance = is_shared && (trunk->was_heard || trunk->agents->len <= MOST_TRIED_ALONE);
        agent->goes_alone |= !is_excused;
        if (is_excused || gets_second_chance)
            detach(agent);
        else
            silence_by_end(fleet, agent, status);
    }
}

#include "survey/fleet.h"

#include "survey/agent.h"
#include "survey/channel.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>

/* So many commands may be starting at once. One that has had its time counts no longer, dead or not. */
enum { MOST_STARTS = 32 };
#define START_US G_TIME_SPAN_SECOND

/* When a launcher for many nodes gives no answer at all, up to so many are tried one by one. */
enum { MOST_TRIED_ALONE = 16 };

#define FIRST_REST_US (10 * G_TIME_SPAN_SECOND)
#define LONGEST_REST_US (5 * G_TIME_SPAN_MINUTE)
#define HANG_UP_US (2 * G_TIME_SPAN_SECOND)
#define TICK_US (100 * G_TIME_SPAN_MILLISECOND)
#define PROGRESS_DELAY_US G_TIME_SPAN_SECOND

enum { SSH_FAILED = 255 };

/* A channel, and the agents behind it. */
struct trunk {
    struct fleet *fleet;
    struct channel *channel;
    GPtrArray *agents;
    GHashTable *by_label;
    unsigned launch_round;
    gint64 launched_us;
    gint64 kill_us; /* 0 until it is told to end */
    bool was_heard;
    bool is_tainted; /* one of its agents is stuck or unwanted, so it takes no further question */
    char *complaint; /* the last since an answer */
};

struct agent {
    struct node node;
    struct trunk *trunk; /* NULL while none runs for it */
    const char *label;
    unsigned awaited; /* the round whose answer is due, or 0 */
    gint64 asked_us; /* 0 until it has been asked */
    gint64 rest_us, retry_us; /* for a silent node */
    bool has_ever_answered;
    bool goes_alone;
    bool is_dismissed;
};

struct fleet {
    struct transport *transport;
    gint64 timeout_us, round_timeout_us;
    bool shows_progress;
    GPtrArray *agents, *trunks;
    GQueue answered;
    unsigned round;
    char *question, *probe; /* as words */
    gint64 listening_us; /* since when this round's answers are read; 0 before */
    gint64 sweep_us; /* when all agents may next be gone through */
    bool has_shown_progress;
};

static void free_agent(void *data)
{
    struct agent *agent = data;
    g_strfreev(agent->node.route.shell);
    g_clear_pointer(&agent->node.answer, g_bytes_unref);
    g_free(agent);
}

static void free_trunk(void *data)
{
    struct trunk *trunk = data;
    g_clear_pointer(&trunk->channel, channel_free);
    g_ptr_array_unref(trunk->agents);
    g_hash_table_unref(trunk->by_label);
    g_free(trunk->complaint);
    g_free(trunk);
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
                             .trunks = g_ptr_array_new_with_free_func(free_trunk) };
    return fleet;
}

/* The answer of a silent node is only a sign of life, and is not waited for. */
static bool is_pending(const struct agent *agent)
{
    return agent->awaited && !agent->node.silence;
}

static void detach(struct agent *agent)
{
    agent->trunk = NULL;
    agent->label = NULL;
}

static void end_trunk(struct trunk *trunk, int signal)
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

static void abandon(struct agent *agent)
{
    struct trunk *trunk = agent->trunk;
    agent->awaited = 0;
    detach(agent);
    if (trunk && trunk->agents->len == 1)
        end_trunk(trunk, SIGTERM);
    else if (trunk)
        trunk->is_tainted = true;
}

static void silence(struct agent *agent, const char *why)
{
    agent->node.silence = g_intern_string(why);
    g_clear_pointer(&agent->node.answer, g_bytes_unref);
    agent->rest_us = CLAMP(2 * agent->rest_us, FIRST_REST_US, LONGEST_REST_US);
    agent->retry_us = g_get_monotonic_time() + agent->rest_us;
    agent->goes_alone = true;
    abandon(agent);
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
    abandon((struct agent *)node);
}

void fleet_reject(struct node *node, const char *why)
{
    silence((struct agent *)node, why);
}

static const char *without_domain(const char *host)
{
    g_autofree char *name = g_strndup(host, strcspn(host, "."));
    return g_intern_string(name);
}

/* An mpiexec tells its agents nothing of the names by which we asked for them. */
static struct agent *agent_of(struct trunk *trunk, const char *label)
{
    struct agent *found =
        trunk->agents->len == 1 ? trunk->agents->pdata[0] : g_hash_table_lookup(trunk->by_label, label);
    found = found ?: g_hash_table_lookup(trunk->by_label, without_domain(label));
    for (guint i = 0; !found && i < trunk->agents->len; i++) {
        struct agent *agent = trunk->agents->pdata[i];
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
    bool never_got_there =
        agent->node.route.way == BY_SHELL && WIFEXITED(status) && WEXITSTATUS(status) == SSH_FAILED;
    if (has_fragment(agent))
        g_string_assign(why, "its answer broke off, or was garbled");
    else if (agent->has_ever_answered)
        g_string_printf(why, "its agent ended%s%s", why->len ? ": " : "", complaint_about(agent) ?: "");
    else if (why->len == 0)
        g_string_assign(why, "its agent ended without an answer");
    if (!agent->has_ever_answered && !never_got_there && !has_fragment(agent))
        g_string_append_printf(why, "; it needs this very " PACKAGE_STRING " at %s, or where --agent says",
                               transport_agent(fleet->transport));
    silence(agent, why->str);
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

static void launch(struct fleet *fleet, GPtrArray *agents)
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
            silence(agent, error->message);
    }
    if (trunk->channel)
        g_ptr_array_add(fleet->trunks, trunk);
    else
        free_trunk(trunk);
}

static void launch_due(struct fleet *fleet)
{
    int starts = 0;
    gint64 now = g_get_monotonic_time();
    for (guint i = 0; i < fleet->trunks->len; i++) {
        const struct trunk *trunk = fleet->trunks->pdata[i];
        starts += !trunk->was_heard && now < trunk->launched_us + START_US;
    }
    g_autoptr(GPtrArray) by_srun = g_ptr_array_new(), by_mpiexec = g_ptr_array_new();
    for (guint i = 0; i < fleet->agents->len; i++) {
        struct agent *agent = fleet->agents->pdata[i];
        if (!agent->awaited || agent->trunk)
            continue;
        if (agent->node.route.way != BY_SHELL && !agent->goes_alone) {
            g_ptr_array_add(agent->node.route.way == BY_SRUN ? by_srun : by_mpiexec, agent);
        } else if (starts++ < MOST_STARTS) {
            g_autoptr(GPtrArray) alone = g_ptr_array_new();
            g_ptr_array_add(alone, agent);
            if (agent->node.silence)
                agent->awaited = fleet->round;
            launch(fleet, alone);
        }
    }
    if (by_srun->len > 0)
        launch(fleet, by_srun);
    if (by_mpiexec->len > 0)
        launch(fleet, by_mpiexec);
}

static void handle_end(struct fleet *fleet, struct trunk *trunk)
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

static void serve_trunks(struct fleet *fleet, gint64 wait_us)
{
    guint count = fleet->trunks->len;
    g_autofree struct pollfd *sources = g_new(struct pollfd, count * CHANNEL_SOURCES);
    for (guint i = 0; i < count; i++)
        channel_prepare(((struct trunk *)fleet->trunks->pdata[i])->channel, &sources[i * CHANNEL_SOURCES]);
    poll(sources, count * CHANNEL_SOURCES, (int)(wait_us / G_TIME_SPAN_MILLISECOND));
    gint64 now = g_get_monotonic_time();
    for (guint i = count; i-- > 0;) {
        struct trunk *trunk = fleet->trunks->pdata[i];
        channel_serve(trunk->channel, &sources[i * CHANNEL_SOURCES]);
        if (!trunk->channel->pid)
            handle_end(fleet, trunk);
        if (!trunk->channel->pid || (trunk->kill_us && now > trunk->kill_us))
            g_ptr_array_remove_index_fast(fleet->trunks, i);
    }
}

static void silence_by_deadline(struct fleet *fleet, struct agent *agent)
{
    g_autoptr(GString) why = g_string_new(NULL);
    g_string_printf(why, "%s within %g s", has_fragment(agent) ? "no whole answer" : "no answer",
                    (double)fleet->round_timeout_us / G_TIME_SPAN_SECOND);
    if (complaint_about(agent))
        g_string_append_printf(why, " (%s)", complaint_about(agent));
    g_string_append(why, "; --node-timeout allows more");
    silence(agent, why->str);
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
            silence_by_deadline(fleet, agent);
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
            end_trunk(trunk, SIGTERM);
        else if (first->node.route.way == BY_MPIEXEC)
            end_trunk(trunk, 0);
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
            end_trunk(trunk, trunk->is_tainted || !trunk->was_heard ? SIGTERM : 0);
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

#include "cluster/transport.h"

#include "common/foreach.h"
#include "common/install_paths.h"
#include "mpir/hold_protocol.h"
#include "scheduler/scheduler.h"

#define DEFAULT_SHELL "ssh -x -o BatchMode=yes"
#define HOST_PLACEHOLDER "%h"

/* g_strv_builder_addv() would need GLib 2.70. */
static void add_all(GStrvBuilder *words, const char *const *more)
{
    for (; *more; more++)
        g_strv_builder_add(words, *more);
}

/* A scheduler lets an mpiexec into its nodes only if that has the job's environment. */
static void copy_launcher(struct transport *transport, const struct local_job *local)
{
    SCOPED(proc_table) *table = proc_table_new();
    struct proc *launcher = proc_get(table, local->launcher_pid);
    if (!launcher || !launcher->executable || !local->launcher->one_per_host_options)
        return;
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_strv_builder_add(words, launcher->executable);
    add_all(words, local->launcher->one_per_host_options);
    transport->mpiexec = g_strv_builder_end(words);
    transport->mpiexec_environment = g_strdupv(proc_environment(launcher));
}

struct transport *transport_new(const struct remote_options *remote, const struct local_job *local,
                                GError **error)
{
    char *agent_path = g_strdup(remote->agent) ?: install_find(INSTALL_BIN, "mpiwhy", error);
    if (!agent_path)
        return NULL;
    struct transport *transport = g_new(struct transport, 1);
    *transport = (struct transport){ .agent_path = agent_path,
                                     .via = remote->via,
                                     .trusts_all = remote->trust,
                                     .trusts_job = remote->trust || (local && local->is_trusted) };
    for (size_t i = 0; schedulers[i]; i++)
        if (g_strcmp0(remote->via, schedulers[i]->launch_command) == 0)
            transport->via_scheduler = schedulers[i];
    transport->via_kind = !remote->via                          ? TRANSPORT_AUTOMATIC
                          : transport->via_scheduler            ? TRANSPORT_SCHEDULER
                          : g_str_equal(remote->via, "mpiexec") ? TRANSPORT_MPIEXEC
                                                                : TRANSPORT_SHELL;
    if (local && transport->trusts_job)
        copy_launcher(transport, local);
    return transport;
}

void transport_free(struct transport *transport)
{
    g_free(transport->agent_path);
    g_strfreev(transport->mpiexec);
    g_strfreev(transport->mpiexec_environment);
    g_free(transport);
}

static const char *refusal_reason(const struct transport *transport, enum transport_kind kind,
                                  const struct node *node)
{
    /* With user@host, another user's job could choose whom we log in as. */
    if (!g_regex_match_simple("^\\w[\\w.:@%-]*\\z", node->address, G_REGEX_RAW, 0) ||
        (!transport->trusts_job && strchr(node->address, '@')))
        return "that is not a plain host name, so it was not passed to any command";
    if (transport->via_scheduler && transport->via_scheduler != scheduler_of(node->allocation)) {
        g_autofree char *reason = g_strdup_printf("the job is not in a %s allocation; leave out `--via %s`",
                                                  transport->via_scheduler->title, transport->via);
        return g_intern_string(reason);
    }
    if (kind == TRANSPORT_MPIEXEC && !transport->mpiexec)
        return "no mpiexec of yours runs the job on this machine; go to the one where it does, or leave out "
               "`--via mpiexec`";
    return NULL;
}

enum transport_kind transport_choose(struct transport *transport, struct node *node)
{
    /* Under an unsupported scheduler, mpiexec starts its daemons through it, and ssh is often closed. */
    bool needs_mpiexec = !node->shell && scheduler_is_unsupported(transport->mpiexec_environment);
    enum transport_kind kind = transport->via_kind;
    if (kind == TRANSPORT_AUTOMATIC)
        kind = node->allocation ? TRANSPORT_SCHEDULER : needs_mpiexec ? TRANSPORT_MPIEXEC : TRANSPORT_SHELL;
    node->allocation = transport->last_allocation = node->allocation ?: transport->last_allocation;
    if (transport->via_kind == TRANSPORT_SHELL)
        node->shell = transport->via;
    else if (!transport->trusts_all && (!transport->trusts_job || node->is_untrusted))
        node->shell = NULL;
    node->unreachable_reason = refusal_reason(transport, kind, node);
    return kind;
}

/* Words that need no quotes get none, so that commands without a shell, such as `docker exec`, work too. */
static void add_quoted(GStrvBuilder *words, const char *word)
{
    g_autofree char *quoted = g_shell_quote(word);
    g_strv_builder_add(words,
                       g_regex_match_simple("^[\\w/][\\w/.+=-]*\\z", word, G_REGEX_RAW, 0) ? word : quoted);
}

static void add_shell(GStrvBuilder *words, const struct node *node, bool has_placeholders)
{
    g_auto(GStrv) shell = NULL;
    if (!node->shell || !g_shell_parse_argv(node->shell, NULL, &shell, NULL))
        shell = g_strsplit(DEFAULT_SHELL, " ", -1);
    guint replaced = 0;
    for (char **word = shell; *word; word++) {
        g_autoptr(GString) filled = g_string_new(*word);
        /* ssh has a %h of its own, in options such as ControlPath. */
        if (has_placeholders && !strchr(*word, '='))
            replaced += g_string_replace(filled, HOST_PLACEHOLDER, node->address, 0);
        g_strv_builder_add(words, filled->str);
    }
    if (!replaced)
        g_strv_builder_add(words, node->address);
}

GStrv transport_command(const struct transport *transport, enum transport_kind kind, const GPtrArray *nodes,
                        GStrv arguments)
{
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_autoptr(GString) hosts = g_string_new(NULL);
    FOR_EACH_PTR (const struct node, node, nodes)
        g_string_append_printf(hosts, "%s%s", hosts->len ? "," : "", node->address);
    const struct node *first = nodes->pdata[0];
    if (kind == TRANSPORT_SHELL) {
        add_shell(words, first, transport->via_kind == TRANSPORT_SHELL);
    } else if (kind == TRANSPORT_SCHEDULER) {
        const struct scheduler *scheduler = scheduler_of(first->allocation);
        g_autofree char *line = scheduler->format_launch_options(first->allocation, hosts->str, nodes->len);
        g_auto(GStrv) options = NULL;
        g_shell_parse_argv(line, NULL, &options, NULL);
        g_strv_builder_add(words, scheduler->launch_command);
        add_all(words, (const char *const *)options);
    } else {
        g_autofree char *count = g_strdup_printf("%u", nodes->len);
        add_all(words, (const char *const *)transport->mpiexec);
        add_all(words, (const char *[]){ hosts->str, "-n", count, NULL });
    }
    void (*add)(GStrvBuilder *, const char *) = kind == TRANSPORT_SHELL ? add_quoted : g_strv_builder_add;
    add(words, transport->agent_path);
    for (; *arguments; arguments++)
        add(words, *arguments);
    return g_strv_builder_end(words);
}

GStrv transport_environment(const struct transport *transport, enum transport_kind kind,
                            const struct node *node)
{
    GStrv environment;
    if (kind == TRANSPORT_MPIEXEC) {
        environment = g_environ_unsetenv(g_strdupv(transport->mpiexec_environment), "LD_PRELOAD");
        environment = g_environ_unsetenv(environment, HOLD_VARIABLE);
    } else if (kind == TRANSPORT_SCHEDULER) {
        environment = scheduler_environment_without(scheduler_of(node->allocation)->hidden_variable_pattern);
    } else {
        environment = g_get_environ();
    }
    /* An agent that inherited this machine's node name would label its replies with it. */
    for (size_t i = 0; schedulers[i]; i++)
        environment = g_environ_unsetenv(environment, schedulers[i]->node_name_variable);
    return g_environ_setenv(environment, AGENT_VARIABLE, "1", TRUE);
}

#include "cluster/transport.h"

#include "common/error.h"
#include "common/install_paths.h"
#include "mpir/hold_protocol.h"
#include "mpir/launchers/slurm.h"

#define HOST_PLACEHOLDER "%h"

struct transport {
    char *agent;
    enum transport_kind chosen; /* by the user; WAYS for none */
    GStrv chosen_shell;
    bool trusts_all, trusts_job;
    const char *allocation;

    /* These are NULL unless the launcher runs here, and may be run by us. */
    GStrv mpiexec;
    GStrv mpiexec_environment;
};

static bool take_choice(struct transport *transport, const char *via, GError **error)
{
    transport->chosen = !via                          ? TRANSPORT_AUTOMATIC
                        : g_str_equal(via, "srun")    ? TRANSPORT_SCHEDULER
                        : g_str_equal(via, "mpiexec") ? TRANSPORT_MPIEXEC
                                                      : TRANSPORT_SHELL;
    return transport->chosen != TRANSPORT_SHELL ||
           g_shell_parse_argv(via, NULL, &transport->chosen_shell, error);
}

static void add_all(GStrvBuilder *words, const char *const *more)
{
    for (; *more; more++)
        g_strv_builder_add(words, *more);
}

/* A scheduler lets only an mpiexec into its nodes that has the job's environment. */
static void copy_launcher(struct transport *transport, const struct local_job *here)
{
    SCOPED(proc_table) *table = proc_table_new();
    struct proc *launcher = proc_get(table, here->launcher_pid);
    if (!launcher || !launcher->executable || !here->launcher->one_per_host_options)
        return;
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_strv_builder_add(words, launcher->executable);
    add_all(words, here->launcher->one_per_host_options);
    transport->mpiexec = g_strv_builder_end(words);
    transport->mpiexec_environment = g_strdupv(proc_environment(launcher));
}

struct transport *transport_new(const struct remote_options *remote, const struct local_job *here,
                                GError **error)
{
    struct transport *transport = g_new0(struct transport, 1);
    transport->agent = remote->agent ? g_strdup(remote->agent) : install_find(INSTALL_BIN, "mpiwhy", error);
    transport->trusts_all = remote->trust;
    transport->trusts_job = remote->trust || (here && here->is_trusted);
    if (here && transport->trusts_job)
        copy_launcher(transport, here);
    if (!transport->agent || !take_choice(transport, remote->via, error))
        g_clear_pointer(&transport, transport_free);
    return transport;
}

void transport_free(struct transport *transport)
{
    g_free(transport->agent);
    g_strfreev(transport->chosen_shell);
    g_strfreev(transport->mpiexec);
    g_strfreev(transport->mpiexec_environment);
    g_free(transport);
}

const char *transport_agent(const struct transport *transport)
{
    return transport->agent;
}

/* Under these, an mpiexec starts its daemons by calls to the scheduler, and ssh is often closed. */
static bool is_under_other_scheduler(const struct transport *transport)
{
    return g_environ_getenv(transport->mpiexec_environment, "PBS_JOBID") ||
           g_environ_getenv(transport->mpiexec_environment, "LSB_JOBID");
}

struct route transport_route(struct transport *transport, const struct remote_host *lead,
                             const char *allocation)
{
    transport->allocation = allocation ?: transport->allocation;
    struct route route = { lead->host, transport->chosen, NULL, transport->allocation };
    if (route.transport_kind == TRANSPORT_AUTOMATIC)
        route.transport_kind = allocation                                            ? TRANSPORT_SCHEDULER
                               : !lead->shell && is_under_other_scheduler(transport) ? TRANSPORT_MPIEXEC
                                                                                     : TRANSPORT_SHELL;
    bool trusts_lead = transport->trusts_all || (transport->trusts_job && !lead->is_untrusted);
    route.shell = g_strdupv(transport->chosen_shell ?: trusts_lead ? lead->shell : NULL);
    return route;
}

const char *transport_refusal(const struct transport *transport, const struct route *route)
{
    /* Another user's job does not get to choose whom we log in as. */
    if (!g_regex_match_simple("^\\w[\\w.:@%-]*\\z", route->host, G_REGEX_RAW, 0) ||
        (!transport->trusts_job && strchr(route->host, '@')))
        return "that is no plain host name, so no command was given it";
    if (route->transport_kind == TRANSPORT_SCHEDULER && !route->allocation)
        return "the job is in no Slurm allocation; leave out `--via srun`";
    if (route->transport_kind == TRANSPORT_MPIEXEC && !transport->mpiexec)
        return "no mpiexec of yours runs the job on this machine; go to the one where it does, or leave out "
               "`--via mpiexec`";
    return NULL;
}

static void add_taken(GStrvBuilder *words, char *word)
{
    g_strv_builder_add(words, word);
    g_free(word);
}

/* Words that need no quotes get none, so that commands like `docker exec`, which have no shell, work too. */
static void add_for_shell(GStrvBuilder *words, const char *word)
{
    bool is_plain = g_regex_match_simple("^[\\w/][\\w/.+=-]*\\z", word, G_REGEX_RAW, 0);
    add_taken(words, is_plain ? g_strdup(word) : g_shell_quote(word));
}

static void add_shell(GStrvBuilder *words, const struct route *route, bool has_placeholders)
{
    static const char *const ssh[] = { "ssh", "-x", "-o", "BatchMode=yes", NULL };
    guint placed = 0;
    for (const char *const *word = (const char *const *)route->shell ?: ssh; *word; word++) {
        GString *filled = g_string_new(*word);
        /* ssh has a %h of its own, in options such as ControlPath. */
        if (has_placeholders && !strchr(*word, '='))
            placed += g_string_replace(filled, HOST_PLACEHOLDER, route->host, 0);
        add_taken(words, g_string_free(filled, FALSE));
    }
    if (!placed)
        g_strv_builder_add(words, route->host);
}

static void add_srun(GStrvBuilder *words, const char *allocation, const char *hosts, guint count)
{
    add_all(words, (const char *[]){ "srun", "--overlap", "--mpi=none", "--gres=none", "--mem=0", "--chdir=/",
                                     "--kill-on-bad-exit=0", "--wait=0", "--no-kill", "--ntasks-per-node=1",
                                     "--job-name", AGENT_STEP_NAME, NULL });
    g_auto(GStrv) parts = g_strsplit(allocation, SLURM_COMPONENT_MARK, 2);
    add_taken(words, g_strdup_printf("--jobid=%s", parts[0]));
    if (parts[1])
        add_taken(words, g_strdup_printf("--het-group=%s", parts[1]));
    add_taken(words, g_strdup_printf("--nodelist=%s", hosts));
    add_taken(words, g_strdup_printf("--nodes=%u", count));
    add_taken(words, g_strdup_printf("--ntasks=%u", count));
}

GStrv transport_command(const struct transport *transport, const struct route *route, GStrv hosts,
                        const char *const *arguments)
{
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_autofree char *list = g_strjoinv(",", hosts);
    if (route->transport_kind == TRANSPORT_SHELL) {
        add_shell(words, route, transport->chosen_shell);
    } else if (route->transport_kind == TRANSPORT_SCHEDULER) {
        add_srun(words, route->allocation, list, g_strv_length(hosts));
    } else {
        add_all(words, (const char *const *)transport->mpiexec);
        add_all(words, (const char *[]){ list, "-n", NULL });
        add_taken(words, g_strdup_printf("%u", g_strv_length(hosts)));
    }
    void (*add)(GStrvBuilder *, const char *) =
        route->transport_kind == TRANSPORT_SHELL ? add_for_shell : g_strv_builder_add;
    add(words, transport->agent);
    for (; *arguments; arguments++)
        add(words, *arguments);
    return g_strv_builder_end(words);
}

/* srun takes most of these for options, such as the size of the step inside which we may be running. */
static bool steers_srun(const char *variable)
{
    return g_regex_match_simple("^(SLURM_(?!CONF|JWT|CLUSTERS=)|SRUN_)", variable, G_REGEX_RAW, 0);
}

GStrv transport_environment(const struct transport *transport, enum transport_kind transport_kind)
{
    g_auto(GStrv) whole =
        transport_kind == TRANSPORT_MPIEXEC ? g_strdupv(transport->mpiexec_environment) : g_get_environ();
    g_autoptr(GStrvBuilder) kept = g_strv_builder_new();
    for (char **variable = whole; *variable; variable++)
        if (transport_kind != TRANSPORT_SCHEDULER || !steers_srun(*variable))
            g_strv_builder_add(kept, *variable);
    GStrv environment = g_environ_setenv(g_strv_builder_end(kept), AGENT_VARIABLE, "1", TRUE);
    environment = g_environ_unsetenv(environment, "SLURMD_NODENAME");
    return transport_kind == TRANSPORT_MPIEXEC
               ? g_environ_unsetenv(g_environ_unsetenv(environment, "LD_PRELOAD"), HOLD_VARIABLE)
               : environment;
}

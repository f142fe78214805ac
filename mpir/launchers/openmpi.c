/* Open MPI's launchers: ORTE up to version 4, PRRTE from version 5. */
#include "common/foreach.h"
#include "mpir/launchers/launcher.h"

static unsigned openmpi_roles(struct proc *proc)
{
    static const char *const launcher_names[] = { "orterun", "prte", "prterun", NULL };
    static const char *const daemons[] = { "orted", "prted", NULL };
    if (g_strv_contains(launcher_names, proc->name))
        return ROLE_LAUNCHER | ROLE_DAEMON;
    return g_strv_contains(daemons, proc->name) ? ROLE_DAEMON : ROLE_NONE;
}

/* A variable that the daemon has too was inherited from the job in which this one was started. */
static bool was_set_for(struct proc *daemon, struct proc *proc, const char *name)
{
    const char *value = proc_getenv(proc, name);
    return value && g_strcmp0(value, proc_getenv(daemon, name)) != 0;
}

/*
 * The root of the spawn opens a port named JOB.RANK:TAG. ORTE names a world by JOB. PRRTE names it
 * LAUNCHER@NUMBER, and the number is the lower half of JOB.
 */
void openmpi_read_parent(struct proc *proc, struct world_id *world)
{
    const char *port = proc_getenv(proc, "OMPI_PARENT_PORT");
    if (!port || !world->spawned || !world->name)
        return;
    g_auto(GStrv) parts = g_regex_split_simple("^(\\d+)\\.(\\d{1,9}):", port, G_REGEX_RAW, 0);
    if (g_strv_length(parts) < 3)
        return;
    const char *at = strrchr(world->name, '@');
    guint16 number = g_ascii_strtoull(parts[1], NULL, 10);
    g_autofree char *parent =
        at ? g_strdup_printf("%.*s@%u", (int)(at - world->name), world->name, number) : g_strdup(parts[1]);
    world->parent_name = g_intern_string(parent);
    world->parent_rank = (int)g_ascii_strtoll(parts[2], NULL, 10);
}

static bool openmpi_read_rank_env(struct proc *daemon, struct proc *proc, struct rank_env *ret)
{
    if (!was_set_for(daemon, proc, "PMIX_NAMESPACE"))
        return false;
    *ret = (struct rank_env){
        .world.name = g_intern_string(proc_getenv(proc, "PMIX_NAMESPACE")),
        .world.spawned = was_set_for(daemon, proc, "OMPI_PARENT_PORT"),
        .rank = proc_getenv_number(proc, "PMIX_RANK"),
        .world.size = proc_getenv_number(proc, "OMPI_COMM_WORLD_SIZE"),
        .local_size = proc_getenv_number(proc, "OMPI_COMM_WORLD_LOCAL_SIZE"),
    };
    openmpi_read_parent(proc, &ret->world);
    return ret->rank >= 0;
}

/*
 * Ranks inherit their daemon's environment, so ORTE's daemons on other nodes are started through env. A fork
 * agent would do too, but it loses programs that Open MPI finds in the working directory or through --path.
 */
static char *extend_launch_agent(const struct command_edit *command, const char *agent)
{
    GString *words = g_string_new("/usr/bin/env");
    for (const struct env_addition *addition = command->additions; addition->name; addition++) {
        const char *value = g_environ_getenv(command->environment, addition->name);
        g_string_append_printf(words, " %s=%s", addition->name,
                               is_shell_safe(value) ? value : addition->value);
    }
    g_string_append_printf(words, " %s", agent);
    return g_string_free(words, FALSE);
}

static bool is_in_env_list(const struct command_edit *command, const char *name)
{
    const char *setting = g_getenv("OMPI_MCA_mca_base_env_list") ?: "";
    g_autoptr(GArray) options = command_edit_options(command);
    FOR_EACH (struct option_word, option, options)
        if (g_str_has_suffix(option->name, "mca") && g_str_equal(option->value, "mca_base_env_list"))
            setting = option->second_value;
    g_autofree char *list = g_strdup(setting);
    return list_has_name(g_strdelimit(list, ";", ','), name);
}

/*
 * PRRTE cuts a parameter at its first '=' when it passes it down the tree of daemons, so that launch agent
 * does not work there. PMIx has a list of the variables that go to every rank, which we extend instead. A
 * variable in the user's mca_base_env_list is left out, because PMIx's list would override its value.
 */
static char *extend_forwarded_names(const struct command_edit *command, const char *names)
{
    GString *list = g_string_new(names);
    for (const struct env_addition *addition = command->additions; addition->name; addition++)
        if (!list_has_name(names, addition->name) && !is_in_env_list(command, addition->name))
            g_string_append_printf(list, ",%s", addition->name);
    return g_string_free(list, FALSE);
}

/* Returns an MCA parameter's new value, which the caller frees. */
static char *extend_parameter(const struct command_edit *command, const char *name, const char *value)
{
    if (g_str_has_suffix(name, "orte_launch_agent"))
        return extend_launch_agent(command, value);
    if (g_str_has_suffix(name, "pmdl_ompi_include_envars"))
        return extend_forwarded_names(command, value);
    return g_str_has_suffix(name, "mca_base_env_list") ? command_edit_extend_list(command, value, ";")
                                                       : g_strdup(value);
}

static void extend_parameter_variables(struct command_edit *command)
{
    static const char *const defaults[][2] = {
        { "OMPI_MCA_orte_launch_agent", "orted" },
        { "PMIX_MCA_pmdl_ompi_include_envars", "OMPI_*" },
        { "OMPI_MCA_mca_base_env_list", NULL },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(defaults); i++) {
        const char *name = defaults[i][0], *value = g_getenv(name) ?: defaults[i][1];
        g_autofree char *extended = value ? extend_parameter(command, name, value) : NULL;
        if (extended)
            command->environment = g_environ_setenv(command->environment, name, extended, TRUE);
    }
}

static void openmpi_forward_env(struct command_edit *command)
{
    extend_parameter_variables(command);
    g_autoptr(GArray) options = command_edit_options(command);
    FOR_EACH (const struct option_word, option, options) {
        if (g_str_equal(option->name, "x"))
            command_edit_set_value(command, option, command_edit_extend_list(command, option->value, NULL));
        else if (g_str_equal(option->name, "launch-agent"))
            command_edit_set_value(command, option, extend_launch_agent(command, option->value));
        else if (g_str_has_suffix(option->name, "mca"))
            command_edit_set_second_value(command, option,
                                          extend_parameter(command, option->value, option->second_value));
    }
}

/* Open MPI 5 renamed these parameters, and still takes the old names. */
static char *remote_shell_parameter(struct proc *proc, const char *suffix)
{
    static const char *const prefixes[][2] = { { "OMPI_MCA_", "plm_rsh_" }, { "PRTE_MCA_", "plm_ssh_" } };
    char *value = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(prefixes) && !value; i++) {
        g_autofree char *variable = g_strconcat(prefixes[i][0], prefixes[i][1], suffix, NULL);
        value = proc_option(proc, variable + strlen(prefixes[i][0])) ?: g_strdup(proc_getenv(proc, variable));
    }
    return value;
}

static GStrv openmpi_remote_shell(struct proc *proc)
{
    g_autofree char *agents = remote_shell_parameter(proc, "agent");
    g_autofree char *options = remote_shell_parameter(proc, "args");
    if (!agents && !options)
        return NULL;
    /* Colons separate alternatives, of which we take the first. */
    g_autofree char *line =
        g_strdup_printf("%.*s %s", (int)strcspn(agents ?: "ssh", ":"), agents ?: "ssh", options ?: "");
    GStrv words = NULL;
    g_shell_parse_argv(line, NULL, &words, NULL);
    return words;
}

const struct launcher openmpi_launcher = {
    .name = "openmpi",
    .command_pattern = "^(mpiexec|(mpi|orte|prte|p|osh)run)",
    .forward_env = openmpi_forward_env,
    .roles = openmpi_roles,
    .read_rank_env = openmpi_read_rank_env,
    .rank_variables = { { "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", { "PMIX_NAMESPACE" } } },
    .host_variable = "PMIX_HOSTNAME",
    .one_per_host_options = (const char *const[]){ "--allow-run-as-root", "--oversubscribe", "--map-by",
                                                   "node", "--bind-to", "none", "--host", NULL },
    .daemon_pattern = "\\b(or|pr)ted(\\s|$)",
    .contact_pattern = "te_hnp_uri \"?([^\\s\"]+)",
    .node_count_pattern = "ess_base_num_procs \"?(\\d{1,9})",
    .remote_shell = openmpi_remote_shell,
};

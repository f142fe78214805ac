/* Hydra, the launcher of MPICH and its derivatives. */
#include "common/foreach.h"
#include "mpir/launchers/launcher.h"

static unsigned hydra_roles(struct proc *proc)
{
    if (g_str_equal(proc->name, "mpiexec.hydra"))
        return ROLE_LAUNCHER;
    return g_str_equal(proc->name, "hydra_pmi_proxy") ? ROLE_DAEMON : ROLE_NONE;
}

static bool hydra_read_rank_env(struct proc *daemon, struct proc *proc, struct rank_env *ret)
{
    /* Under -pmi-port, any PMI_RANK and PMI_SIZE are left over from another job. */
    g_autofree char *pmi_port = proc_option(daemon, "--pmi-port");
    bool by_port = g_strcmp0(pmi_port, "1") == 0;
    g_autofree char *group = proc_option(daemon, "--pgid");
    /* MPICH 5 starts spawned worlds under the first world's proxy, and gives them no names. */
    bool spawned = proc_getenv_number(proc, "PMI_SPAWNED") == 1 || (group && !g_str_equal(group, "0"));
    *ret = (struct rank_env){
        .world.name = g_intern_string(group),
        .world.spawned = spawned,
        .rank = proc_getenv_number(proc, by_port ? "PMI_ID" : "PMI_RANK"),
        .world.size = by_port ? -1 : proc_getenv_number(proc, "PMI_SIZE"),
        .local_size = spawned ? -1 : proc_getenv_number(proc, "MPI_LOCALNRANKS"),
    };
    return ret->rank >= 0;
}

static bool sets_variable(const struct option_word *option)
{
    return g_str_equal(option->name, "genv") || g_str_equal(option->name, "env");
}

/* The option is `-env NAME VALUE` or `-env NAME=VALUE`. */
static void extend_variable(struct command_edit *command, const struct option_word *option)
{
    if (strchr(option->value, '='))
        command_edit_set_value(command, option, command_edit_extend_list(command, option->value, NULL));
    else
        command_edit_set_second_value(command, option,
                                      command_edit_extend(command, option->value, option->second_value));
}

/* Whether the user gives the variable a value wherever `filter` applies. */
static bool is_set(const GArray *options, const struct option_word *filter, const char *name)
{
    FOR_EACH (const struct option_word, option, options) {
        bool applies =
            option->name[0] == 'g' || (filter->name[0] != 'g' && option->program == filter->program);
        g_auto(GStrv) sides = g_strsplit(option->value, "=", 2);
        if (sets_variable(option) && applies && g_strcmp0(sides[0], name) == 0)
            return true;
    }
    return false;
}

/* A variable that an option sets passes any filter. It keeps the user's items only if the filter would have
 * passed them. */
static void bypass_filter(struct command_edit *command, const struct option_word *filter,
                          const GArray *options)
{
    int at = (int)filter->index;
    for (const struct env_addition *addition = command->additions; addition->name; addition++) {
        if (is_set(options, filter, addition->name))
            continue;
        bool passes = g_str_has_suffix(filter->name, "all") || (g_str_has_suffix(filter->name, "list") &&
                                                                list_has_name(filter->value, addition->name));
        const char *value = passes ? g_environ_getenv(command->environment, addition->name) : addition->value;
        g_ptr_array_insert(command->words, at++, g_strdup(filter->name[0] == 'g' ? "-genv" : "-env"));
        g_ptr_array_insert(command->words, at++, g_strdup(addition->name));
        g_ptr_array_insert(command->words, at++, g_strdup(value));
    }
}

static void hydra_forward_env(struct command_edit *command)
{
    static const char *const filters[] = { "genvnone", "genvlist", "envnone", "envlist", "envall", NULL };
    g_autoptr(GArray) options = command_edit_options(command);
    /* The last option comes first, because inserting words moves those that follow. */
    for (guint i = options->len; i-- > 0;) {
        const struct option_word *option = &g_array_index(options, struct option_word, i);
        if (sets_variable(option))
            extend_variable(command, option);
        else if (g_strv_contains(filters, option->name))
            bypass_filter(command, option, options);
    }
}

const struct launcher hydra_launcher = {
    .name = "hydra",
    .command_pattern = "^mpi(exec|run)",
    .forward_env = hydra_forward_env,
    .roles = hydra_roles,
    .read_rank_env = hydra_read_rank_env,
    .rank_variables = { { "PMI_RANK", "PMI_SIZE", { "PMI_JOBID" } }, { .rank = "PMI_ID" } },
    .host_variable = "MPIR_CVAR_CH3_INTERFACE_HOSTNAME",
    .one_per_host_options = (const char *const[]){ "-ppn", "1", "-hosts", NULL },
    .daemon_pattern = "hydra_pmi_proxy\"?$",
    .contact_pattern = "hydra_pmi_proxy\"? .*?--control-port (\\S+)",
};

/* Slurm's srun. Each step has a slurmstepd of its own, which does not descend from srun. */
#include "mpir/launchers/launcher.h"

#include <arpa/inet.h>
#include <ifaddrs.h>

#define TCP_LISTENING "0A"

static unsigned slurm_roles(struct proc *proc)
{
    if (g_str_equal(proc->name, "srun"))
        return ROLE_LAUNCHER;
    return g_str_has_prefix(proc->name, "slurmstepd") ? ROLE_DAEMON : ROLE_NONE;
}

static bool slurm_read_seat(struct proc *daemon G_GNUC_UNUSED, struct proc *proc, struct seat *ret)
{
    const char *job = proc_getenv(proc, "SLURM_JOB_ID"), *step = proc_getenv(proc, "SLURM_STEP_ID");
    int size = proc_getenv_number(proc, "SLURM_STEP_NUM_TASKS");
    bool is_login_shell = size == 1 && proc_getenv(proc, "SLURM_PTY_PORT");
    if (!job || !step || size < 0 || is_login_shell)
        return false;
    g_autofree char *world = g_strconcat(job, ".", step, NULL);
    *ret = (struct seat){
        .world = g_intern_string(world),
        .rank = proc_getenv_number(proc, "SLURM_PROCID"),
        .size = size,
        .local_size = proc_getenv_number(proc, "SLURM_STEP_NUM_NODES") == 1 ? size : -1,
    };
    return ret->rank >= 0;
}

static bool is_our_address(const char *text)
{
    struct in_addr wanted;
    struct ifaddrs *interfaces;
    if (!text || inet_pton(AF_INET, text, &wanted) != 1 || getifaddrs(&interfaces) != 0)
        return false;
    bool found = false;
    for (struct ifaddrs *at = interfaces; at && !found; at = at->ifa_next) {
        found = at->ifa_addr && at->ifa_addr->sa_family == AF_INET &&
                ((struct sockaddr_in *)at->ifa_addr)->sin_addr.s_addr == wanted.s_addr;
    }
    freeifaddrs(interfaces);
    return found;
}

static bool listens_on(struct proc *proc, int port)
{
    g_autofree char *sockets = proc_read(proc, "net/tcp");
    g_autofree char *pattern =
        g_strdup_printf("^ *\\d+: \\w+:%04X \\S+ " TCP_LISTENING "(?: +\\S+){5} +(\\d+)", port);
    g_autoptr(GRegex) listener = g_regex_new(pattern, G_REGEX_MULTILINE, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!sockets || !g_regex_match(listener, sockets, 0, &match))
        return false;
    g_autofree char *inode = g_match_info_fetch(match, 1);
    g_autofree char *socket = g_strdup_printf("socket:[%s]", inode);
    return proc_holds(proc, socket);
}

/* Tasks are told the address at which their srun listens. */
static bool slurm_serves(struct proc *daemon, struct proc *launcher)
{
    const GPtrArray *tasks = proc_children(daemon);
    for (guint i = 0; i < tasks->len; i++) {
        struct proc *task = tasks->pdata[i];
        int port = proc_getenv_number(task, "SLURM_SRUN_COMM_PORT");
        if (port > 0)
            return listens_on(launcher, port) &&
                   is_our_address(proc_getenv(task, "SLURM_LAUNCH_NODE_IPADDR"));
    }
    return false;
}

/* The list is ALL, NONE, or the variables to pass, perhaps after ALL. */
static char *extend_exports(const struct command *command, const char *exports)
{
    g_autofree char *keywords = g_ascii_strup(exports, -1);
    g_autofree char *extended = command_extend_list(command, exports, ",");
    GString *list = g_string_new(g_str_equal(keywords, "NONE") ? "" : extended);
    for (const struct addition *addition = command->additions; addition->name; addition++) {
        if (!list_names(keywords, "ALL") && !list_names(exports, addition->name))
            g_string_append_printf(list, "%s%s=%s", list->len ? "," : "", addition->name, addition->value);
    }
    return g_string_free(list, FALSE);
}

static void slurm_forward_additions(struct command *command)
{
    static const char *const variables[] = { "SLURM_EXPORT_ENV", "SRUN_EXPORT_ENV" };
    for (size_t i = 0; i < G_N_ELEMENTS(variables); i++) {
        const char *exports = g_getenv(variables[i]);
        g_autofree char *extended = exports ? extend_exports(command, exports) : NULL;
        if (extended)
            command->environment = g_environ_setenv(command->environment, variables[i], extended, TRUE);
    }
    g_autoptr(GArray) options = command_options(command);
    for (guint i = 0; i < options->len; i++) {
        const struct option_word *option = &g_array_index(options, struct option_word, i);
        if (g_str_equal(option->name, "export"))
            command_replace(command, option->value, option->value_offset,
                            extend_exports(command, command_value(command, option)));
    }
}

const struct launcher slurm_launcher = {
    .name = "slurm",
    .commands = "^srun$",
    .forward_additions = slurm_forward_additions,
    .general_purpose = true,
    .roles = slurm_roles,
    .read_seat = slurm_read_seat,
    .serves = slurm_serves,
};

/* Slurm's srun as a launcher. Each step has its own slurmstepd, which does not descend from srun. */
#include "mpir/launchers/slurm.h"

#include "common/foreach.h"
#include "mpir/launchers/job_key.h"
#include "mpir/launchers/leftovers.h"
#include "mpir/launchers/local_job.h"
#include "mpir/launchers/tcp_connections.h"
#include "mpir/launchers/uses_mpi.h"

/* A task is recognised by having its own pid in SLURM_TASK_PID. */
static struct proc *first_task(struct proc *daemon)
{
    FOR_EACH_PTR (struct proc, child, proc_children(daemon))
        if (proc_getenv_number(child, "SLURM_TASK_PID") == child->pid && proc_getenv(child, "SLURM_JOB_ID"))
            return child;
    return NULL;
}

/* A step's daemon belongs to root, so under hidepid it can be recognised only by its tasks. */
static unsigned slurm_roles(struct proc *proc)
{
    if (g_str_equal(proc->name, "srun"))
        return ROLE_LAUNCHER;
    bool is_daemon =
        proc->is_hidden ? proc->pid != 1 && first_task(proc) : g_str_has_prefix(proc->name, "slurmstepd");
    return is_daemon ? ROLE_DAEMON : ROLE_NONE;
}

/* In a heterogeneous job the daemon's title has the id of its component. Only the tasks have the job's id. */
static char *slurm_read_contact(struct proc *daemon)
{
    struct proc *task = slurm_roles(daemon) == ROLE_DAEMON ? first_task(daemon) : NULL;
    if (!task || !(daemon->is_hidden || proc_getenv(task, "SLURM_HET_SIZE")))
        return NULL;
    return g_strconcat(proc_getenv(task, "SLURM_JOB_ID"), ".", proc_getenv(task, "SLURM_STEP_ID") ?: "batch",
                       NULL);
}

static bool slurm_read_rank_env(struct proc *daemon G_GNUC_UNUSED, struct proc *proc, struct rank_env *ret)
{
    const char *job = proc_getenv(proc, "SLURM_JOB_ID"), *step = proc_getenv(proc, "SLURM_STEP_ID");
    int size = proc_getenv_number(proc, "SLURM_STEP_NUM_TASKS");
    bool is_login_shell = size == 1 && proc_getenv(proc, "SLURM_PTY_PORT");
    if (!job || !step || size < 0 || is_login_shell)
        return false;
    g_autofree char *world = g_strconcat(job, ".", step, NULL);
    *ret = (struct rank_env){
        .world.name = g_intern_string(world),
        .rank = proc_getenv_number(proc, "SLURM_PROCID"),
        .world.size = size,
        .local_size = proc_getenv_number(proc, "SLURM_STEP_NUM_NODES") == 1 ? size : -1,
    };
    return ret->rank >= 0;
}

const char *slurm_step_above(struct proc *proc)
{
    while (proc && slurm_roles(proc) != ROLE_DAEMON)
        proc = proc_parent(proc);
    return proc ? job_key_of_daemon(&slurm_launcher, proc) : NULL;
}

/* Whether a step's id is `selected`, or is in the job with that id. */
static bool is_within(const char *step, const char *selected)
{
    return g_str_has_prefix(step, selected) && strchr(".", step[strlen(selected)]);
}

/* Returns the key of the MPI job that a process belongs to, or NULL. */
static const char *key_above(struct proc *proc)
{
    struct job_root root = job_root_above(proc);
    if (root.launcher == &slurm_launcher)
        return slurm_step_above(proc);
    if (!root.launcher || !root.launcher->contact_pattern || proc_getenv(root.proc, AGENT_VARIABLE))
        return NULL;
    return job_key_of_root(root.launcher, root.proc)
               ?: job_key_from_peers(root.launcher, root.proc) ?: job_key_from_pid(root.launcher, root.proc);
}

/* Once its tasks have ended, nothing shows whether a step used MPI, so it gets the benefit of the doubt. */
static bool waits_for_leftover(struct proc *daemon)
{
    if (slurm_roles(daemon) != ROLE_DAEMON || proc_children(daemon)->len > 0)
        return false;
    g_autoptr(GPtrArray) daemons = g_ptr_array_new();
    g_ptr_array_add(daemons, daemon);
    g_autoptr(GArray) leftovers = leftovers_find((struct job_root){ daemon, &slurm_launcher }, daemons);
    return leftovers->len > 0;
}

GHashTable *slurm_find_mpi_jobs(const char *target)
{
    GHashTable *steps = g_hash_table_new(NULL, NULL);
    SCOPED(proc_table) *table = proc_table_new();
    g_autoptr(GPtrArray) all = proc_all(table);
    FOR_EACH_PTR (struct proc, proc, all) {
        const char *step_key = slurm_step_above(proc);
        g_autofree char *step =
            step_key ? g_strconcat(SLURM_TARGET, step_key + strlen(SLURM_KEY), NULL) : NULL;
        if (!step || !is_within(step, target))
            continue;
        const struct launcher *launcher = launcher_of(proc, NULL);
        bool is_mpi = launcher ? !launcher->general_purpose : proc_maps_mpi(proc) || proc_embeds_mpi(proc);
        const char *key = is_mpi && !proc_getenv(proc, "MPIWHY_LEARNING") ? key_above(proc) : NULL;
        key = key ?: waits_for_leftover(proc) ? step_key : NULL;
        const char *known = key ? g_hash_table_lookup(steps, key) : NULL;
        if (key && (!known || !g_ascii_isdigit(known[strlen(known) - 1])))
            g_hash_table_insert(steps, (void *)key, (void *)g_intern_string(step));
    }
    return steps;
}

static bool slurm_runs_here(struct proc_table *table)
{
    g_autoptr(GPtrArray) all = proc_all(table);
    FOR_EACH_PTR (struct proc, proc, all)
        if (g_str_equal(proc->name, "slurmd") || slurm_roles(proc) == ROLE_DAEMON)
            return true;
    return false;
}

/* A task's environment has the address at which its srun listens. */
static bool slurm_is_daemon_of(struct proc *daemon, struct proc *launcher)
{
    FOR_EACH_PTR (struct proc, task, proc_children(daemon)) {
        int port = proc_getenv_number(task, "SLURM_SRUN_COMM_PORT");
        if (port > 0)
            return proc_listens_on(launcher, port) &&
                   host_is_local(proc_getenv(task, "SLURM_LAUNCH_NODE_IPADDR"));
    }
    return false;
}

/* The value of --export is ALL, NONE, or a list of the variables to pass, which may begin with ALL. */
static char *extend_exports(const struct command_edit *command, const char *exports)
{
    g_autofree char *keywords = g_ascii_strup(exports, -1);
    g_autofree char *extended = command_edit_extend_list(command, exports, ",");
    GString *list = g_string_new(g_str_equal(keywords, "NONE") ? "" : extended);
    for (const struct env_addition *addition = command->additions; addition->name; addition++) {
        if (!list_has_name(keywords, "ALL") && !list_has_name(exports, addition->name))
            g_string_append_printf(list, "%s%s=%s", list->len ? "," : "", addition->name, addition->value);
    }
    return g_string_free(list, FALSE);
}

static void slurm_forward_env(struct command_edit *command)
{
    static const char *const variables[] = { "SLURM_EXPORT_ENV", "SRUN_EXPORT_ENV" };
    for (size_t i = 0; i < G_N_ELEMENTS(variables); i++) {
        const char *exports = g_getenv(variables[i]);
        g_autofree char *extended = exports ? extend_exports(command, exports) : NULL;
        if (extended)
            command->environment = g_environ_setenv(command->environment, variables[i], extended, TRUE);
    }
    g_autoptr(GArray) options = command_edit_options(command);
    FOR_EACH (const struct option_word, option, options)
        if (g_str_equal(option->name, "export"))
            command_edit_set_value(command, option, extend_exports(command, option->value));
}

static void read_nodes(struct proc *proc, const char *variable, struct local_job *local)
{
    if (!proc_getenv(proc, "SLURM_JOB_ID") || !proc_getenv(proc, variable))
        return;
    g_autofree char *id = g_strconcat(SLURM_TARGET, proc_getenv(proc, "SLURM_JOB_ID"),
                                      proc_getenv(proc, "SLURM_HET_SIZE") ? SLURM_COMPONENT_MARK : "", NULL);
    local->allocation = g_intern_string(id);
    local->allocated_nodes = g_intern_string(proc_getenv(proc, variable));
}

static void slurm_read_allocation(struct proc *proc, struct local_job *local)
{
    read_nodes(proc, "SLURM_JOB_NODELIST", local);
}

static void slurm_read_step(struct proc *task, struct local_job *local)
{
    local->node_count = MAX(0, proc_getenv_number(task, "SLURM_STEP_NUM_NODES"));
    read_nodes(task, "SLURM_STEP_NODELIST", local);
}

static const struct step_operations step_operations = {
    .task_variable = "SLURM_PROCID",
    .step_above = slurm_step_above,
    .read_allocation = slurm_read_allocation,
    .read_step = slurm_read_step,
    .runs_here = slurm_runs_here,
};

const struct launcher slurm_launcher = {
    .name = "slurm",
    .command_pattern = "^srun$",
    .forward_env = slurm_forward_env,
    .general_purpose = true,
    .roles = slurm_roles,
    .read_rank_env = slurm_read_rank_env,
    .rank_variables = { { "PMIX_RANK", "SLURM_STEP_NUM_TASKS", { "PMIX_NAMESPACE" } },
                        { "SLURM_PROCID", "SLURM_STEP_NUM_TASKS", { "SLURM_JOB_ID", "SLURM_STEP_ID" } } },
    .host_variable = "SLURMD_NODENAME",
    .steps = &step_operations,
    .is_daemon_of = slurm_is_daemon_of,
    .read_contact = slurm_read_contact,
    .contact_pattern = "^slurmstepd: \\[(\\d+\\.\\w+)",
};

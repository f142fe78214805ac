/* Slurm behind the scheduler interface. */
#include "scheduler/scheduler.h"

#include "common/error.h"
#include "common/foreach.h"
#include "mpir/launchers/slurm.h"
#include "scheduler/slurm/commands.h"
#include "snapshot/schema.h"

#include <stdlib.h>
#include <unistd.h>

static const char *intern_joined(const char *first, const char *second, const char *third)
{
    g_autofree char *text = g_strconcat(first, second, third, NULL);
    return g_intern_string(text);
}

static GArray *list_running_jobs(uid_t user, double timeout, GError **error)
{
    g_autofree char *option = g_strdup_printf("--user=%u", user);
    return slurm_list_jobs(option, "--states=RUNNING", timeout, error);
}

static GArray *list_jobs_by_id(const char *id, const char *states, double timeout, GError **error)
{
    g_autofree char *option = g_strdup_printf("--jobs=%.*s", (int)strcspn(id, SLURM_COMPONENT_MARK), id);
    return slurm_list_jobs(option, states, timeout, error);
}

static struct allocation allocation_of_job(const struct slurm_job *job, const char *node_list)
{
    return (struct allocation){
        .id = intern_joined(SLURM_TARGET, job->plain_id, job->component < 0 ? NULL : SLURM_COMPONENT_MARK),
        .node_list = node_list,
        .job_key = intern_joined(SLURM_KEY, job->plain_id, NULL),
    };
}

static struct allocation allocation_of_step(const struct slurm_step *step)
{
    struct allocation allocation = allocation_of_job(step->job, step->nodes);
    allocation.job_key = intern_joined(allocation.job_key, strrchr(step->id, '.'), NULL);
    allocation.launcher = step->srun;
    return allocation;
}

/* Returns an array with just that job, or with all of its components if it is heterogeneous. Given the id of
 * a job array, squeue lists all of its tasks, so the others are skipped. */
static GArray *find_running_job(const char *id, double timeout, GError **error)
{
    g_autoptr(GArray) jobs = list_jobs_by_id(id, "--states=all", timeout, error);
    FOR_EACH (const struct slurm_job, job, jobs) {
        if (job->component < 0 && !g_str_equal(job->id, id) && !g_str_equal(job->plain_id, id))
            continue;
        if (!g_str_equal(job->state, "RUNNING")) {
            g_set_error(error, MPIWHY_ERROR, ERROR_GONE,
                        "Slurm job %s is %s, not running; `mpiwhy jobs` lists your steps", id, job->state);
            return NULL;
        }
        if (job->component > 0 && !g_str_equal(job->id, id))
            return find_running_job(job->id, timeout, error);
        return job->component >= 0 ? g_steal_pointer(&jobs)
                                   : g_array_append_vals(g_array_new(FALSE, FALSE, sizeof *job), job, 1);
    }
    if (jobs)
        g_set_error(error, MPIWHY_ERROR, ERROR_GONE, "Slurm has no job %s; `mpiwhy jobs` lists your steps",
                    id);
    return NULL;
}

static bool resolve(const char *target, double timeout, struct allocation *ret, GError **error)
{
    const char *id = target + strlen(SLURM_TARGET);
    if (!g_regex_match_simple("^[1-9]\\d{0,9}([_+]\\d{1,9})?(\\.(\\d{1,9}|batch|interactive))?\\z", id,
                              G_REGEX_RAW, 0)) {
        g_set_error(error, MPIWHY_ERROR, ERROR_USAGE,
                    "'%s' names no Slurm job; write it as slurm:1234 or slurm:1234.0", target);
        return false;
    }
    g_auto(GStrv) parts = g_strsplit(id, ".", 2);
    g_autoptr(GArray) jobs = find_running_job(parts[0], timeout, error);
    *ret = (struct allocation){ 0 };
    FOR_EACH (const struct slurm_job, job, jobs)
        *ret = allocation_of_job(job, slurm_join_hosts(ret->node_list, job->nodes));
    if (!jobs || !parts[1])
        return jobs;
    g_autoptr(GArray) steps = slurm_list_steps(jobs, timeout, error);
    FOR_EACH (const struct slurm_step, step, steps) {
        if (g_str_has_suffix(step->id, strchr(id, '.'))) {
            *ret = allocation_of_step(step);
            return true;
        }
    }
    if (steps)
        g_set_error(error, MPIWHY_ERROR, ERROR_GONE,
                    "Slurm job %s is running no step %s; `mpiwhy jobs` lists your steps", parts[0], parts[1]);
    return false;
}

static bool resolve_launcher(pid_t srun, double timeout, struct allocation *ret, GError **error)
{
    SCOPED(proc_table) *table = proc_table_new();
    const struct proc *proc = proc_get(table, srun);
    g_autoptr(GArray) jobs = list_running_jobs(proc ? proc->uid : getuid(), timeout, error);
    g_autoptr(GArray) steps = jobs ? slurm_list_steps(jobs, timeout, error) : NULL;
    FOR_EACH (const struct slurm_step, step, steps) {
        if (host_pid_if_local(step->srun) == srun) {
            *ret = allocation_of_step(step);
            return true;
        }
    }
    if (steps)
        g_set_error(error, MPIWHY_ERROR, ERROR_GONE,
                    "the srun with pid %d runs no step; try again if it is waiting or starting", srun);
    return false;
}

static bool has_ended(const char *id, double timeout)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GArray) jobs =
        list_jobs_by_id(id + strlen(SLURM_TARGET), "--states=RUNNING,SUSPENDED,STOPPED", timeout, &error);
    return jobs ? jobs->len == 0 : error->code == ERROR_GONE;
}

/* Whether a step is one of the first `count` jobs, or runs the daemons of one. */
static bool is_listed(const GPtrArray *jobs, guint count, const struct slurm_step *step,
                      struct proc_table *table)
{
    struct proc *srun = proc_get(table, host_pid_if_local(step->srun));
    for (guint i = 0; i < count; i++) {
        const struct job *job = jobs->pdata[i];
        struct proc *root = proc_get(table, job->launcher_pid ?: job->pid);
        if (root &&
            (proc_descends_from(srun, root) || slurm_step_above(root) == allocation_of_step(step).job_key))
            return true;
    }
    return false;
}

static bool is_numbered(const struct slurm_step *step)
{
    return g_ascii_isdigit(step->id[strlen(step->id) - 1]);
}

/* A batch script may run an mpiexec that stays on its node, and so makes no step of its own. */
static bool may_be_mpi(const GArray *steps, const struct slurm_step *step)
{
    if (!g_str_has_suffix(step->id, ".batch"))
        return is_numbered(step);
    FOR_EACH (const struct slurm_step, other, steps)
        if (other->job->id == step->job->id && is_numbered(other))
            return false;
    return true;
}

static struct job *job_from_step(const struct slurm_step *step)
{
    struct job *job = job_find_multinode(host_pid_if_local(step->srun), NULL) ?: job_new_empty("slurm");
    job->scheduler_id = intern_joined(SLURM_TARGET, step->id, NULL);
    /* The tasks of a step that runs an mpiexec's daemons are not the ranks. */
    job->size_known = is_numbered(step);
    for (size_t i = 0; launchers[i]; i++)
        if (launchers[i]->daemon_pattern &&
            g_regex_match_simple(launchers[i]->daemon_pattern, step->name, G_REGEX_RAW, 0))
            job->size_known = false;
    g_array_set_size(job->ranks, 0);
    for (int i = 0; i < MIN(step->tasks, SNAPSHOT_MAX_RANKS); i++) {
        struct job_rank rank = { RANK_UNREAD,
                                 .id = { .world_rank = i, .parent = -1, .executable = step->name } };
        g_array_append_val(job->ranks, rank);
    }
    return job;
}

static void add_jobs(GPtrArray *jobs, double timeout)
{
    g_autoptr(GArray) running = list_running_jobs(getuid(), timeout, NULL);
    g_autoptr(GArray) steps = slurm_list_steps(running, timeout, NULL);
    SCOPED(proc_table) *table = proc_table_new();
    guint local_count = jobs->len;
    FOR_EACH (const struct slurm_step, step, steps)
        if (may_be_mpi(steps, step) && !is_listed(jobs, local_count, step, table))
            g_ptr_array_add(jobs, job_from_step(step));
}

static bool add_nodes(const char *id, const char *node_list, double timeout, GArray *nodes, GError **error)
{
    g_auto(GStrv) hosts = slurm_expand_hosts(node_list, timeout, error);
    for (char **host = hosts; hosts && *host; host++)
        g_array_append_vals(nodes, &(struct node){ .address = g_intern_string(*host), .allocation = id }, 1);
    return hosts;
}

/* One srun cannot span the components of a heterogeneous job unless it is told what to run on each, so each
 * component is an allocation of its own, such as "slurm:12+1". */
static bool list_nodes(const char *id, const char *node_list, double timeout, GArray *nodes, GError **error)
{
    if (!g_str_has_suffix(id, SLURM_COMPONENT_MARK))
        return add_nodes(id, node_list, timeout, nodes, error);
    g_autoptr(GArray) components =
        list_jobs_by_id(id + strlen(SLURM_TARGET), "--states=RUNNING", timeout, error);
    FOR_EACH (const struct slurm_job, job, components) {
        g_autofree char *component = g_strdup_printf("%s%d", id, job->component);
        if (!add_nodes(g_intern_string(component), job->nodes, timeout, nodes, error))
            return false;
    }
    return components;
}

static char *format_launch_options(const char *id, const char *hosts, guint count)
{
    const char *component = strstr(id, SLURM_COMPONENT_MARK);
    g_autofree char *job = g_strndup(id, strcspn(id, SLURM_COMPONENT_MARK));
    g_autofree char *quoted_job = g_shell_quote(job + strlen(SLURM_TARGET));
    g_autofree char *group =
        component ? g_strdup_printf("--het-group=%ld", strtol(component + 1, NULL, 10)) : NULL;
    return g_strdup_printf(
        "--overlap --mpi=none --gres=none --mem=0 --chdir=/ --kill-on-bad-exit=0 --wait=0 --no-kill "
        "--ntasks-per-node=1 --job-name=" AGENT_STEP_NAME
        " --jobid=%s %s --nodelist=%s --nodes=%u --ntasks=%u",
        quoted_job, group ?: "", hosts, count, count);
}

static const char *find_log(const char *target, double timeout)
{
    const char *id = target + strlen(SLURM_TARGET);
    g_autofree char *job = g_strndup(id, strspn(id, "0123456789_"));
    return *job ? slurm_find_log(job, timeout) : NULL;
}

const struct scheduler slurm_scheduler = {
    .name = "slurm",
    .title = "Slurm",
    .job_id_variable = "SLURM_JOB_ID",
    .node_name_variable = "SLURMD_NODENAME",
    .add_jobs = add_jobs,
    .resolve = resolve,
    .resolve_launcher = resolve_launcher,
    .list_nodes = list_nodes,
    .has_ended = has_ended,
    .find_log = find_log,
    .find_mpi_jobs = slurm_find_mpi_jobs,
    .launch_command = "srun",
    .format_launch_options = format_launch_options,
    /* srun takes most of these as options, such as the size of the step inside which we may be running. */
    .hidden_variable_pattern = "^(SLURM_(?!CONF|JWT|CLUSTERS=)|SRUN_)",
    .refusal_pattern = "^srun: error: Unable to",
    .agent_failure_pattern = "^srun: error: (\\S+): task \\d+: (Exited)?",
};

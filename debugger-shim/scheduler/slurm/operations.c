#include "scheduler/slurm/steps.h"

#include "common/array.h"
#include "common/error.h"
#include "mpir/launchers/local_job.h"
#include "mpir/launchers/slurm.h"
#include "scheduler/slurm/commands.h"
#include "snapshot/schema.h"

#include <unistd.h>

static GArray *list_running_jobs(uid_t user, double timeout, GError **error)
{
    g_autofree char *option = g_strdup_printf("--user=%u", user);
    return slurm_list_jobs(option, "--states=RUNNING", timeout, error);
}

static GArray *list_by_id(const char *id, const char *states, double timeout, GError **error)
{
    g_autofree char *option = g_strdup_printf("--jobs=%.*s", (int)strcspn(id, SLURM_COMPONENT_MARK), id);
    return slurm_list_jobs(option, states, timeout, error);
}

static const char *allocation_id(const struct slurm_job *job)
{
    g_autofree char *id = g_strconcat(job->plain_id, job->component < 0 ? "" : SLURM_COMPONENT_MARK, NULL);
    return g_intern_string(id);
}

static struct allocation allocation_of(const struct step *step)
{
    g_autofree char *plain = g_strconcat(step->job->plain_id, strrchr(step->id, '.'), NULL);
    return (struct allocation){ allocation_id(step->job), g_intern_string(plain), step->nodes, step->srun };
}

/* An array that holds just that job, or all of its components. For the id of an array, squeue lists all of
 * its tasks. */
static GArray *find_running_job(const char *id, double timeout, GError **error)
{
    g_autoptr(GArray) jobs = list_by_id(id, "--states=all", timeout, error);
    FOR_EACH (const struct slurm_job, job, jobs) {
        if (job->component < 0 && !g_str_equal(job->id, id) && !g_str_equal(job->plain_id, id))
            continue;
        if (g_str_equal(job->state, "RUNNING"))
            return job->component > 0 && !g_str_equal(job->id, id) ? find_running_job(job->id, timeout, error)
                   : job->component >= 0
                       ? g_steal_pointer(&jobs)
                       : g_array_append_vals(g_array_new(FALSE, FALSE, sizeof *job), job, 1);
        g_set_error(error, MPIWHY_ERROR, ERROR_GONE,
                    "Slurm job %s is %s, not running; `mpiwhy jobs` lists your steps", id, job->state);
        return NULL;
    }
    if (jobs)
        g_set_error(error, MPIWHY_ERROR, ERROR_GONE, "Slurm has no job %s; `mpiwhy jobs` lists your steps",
                    id);
    return NULL;
}

bool steps_resolve(const char *name, double timeout, struct allocation *ret, GError **error)
{
    if (!g_regex_match_simple("^[1-9]\\d{0,9}([_+]\\d{1,9})?(\\.(\\d{1,9}|batch|interactive))?\\z", name,
                              G_REGEX_RAW, 0)) {
        g_set_error(error, MPIWHY_ERROR, ERROR_USAGE,
                    "'" SLURM_TARGET "%s' names no Slurm job; write it as slurm:1234 or slurm:1234.0", name);
        return false;
    }
    g_auto(GStrv) parts = g_strsplit(name, ".", 2);
    g_autoptr(GArray) jobs = find_running_job(parts[0], timeout, error);
    if (!jobs)
        return false;
    *ret = (struct allocation){ 0 };
    FOR_EACH (const struct slurm_job, job, jobs)
        *ret = (struct allocation){ .job = allocation_id(job),
                                    .selected = job->plain_id,
                                    .nodes = host_lists_join(ret->nodes, job->nodes) };
    if (!parts[1])
        return true;
    g_autoptr(GArray) steps = slurm_list_steps(jobs, timeout, error);
    FOR_EACH (const struct step, step, steps) {
        if (g_str_has_suffix(step->id, strchr(name, '.'))) {
            *ret = allocation_of(step);
            return true;
        }
    }
    if (steps)
        g_set_error(error, MPIWHY_ERROR, ERROR_GONE,
                    "Slurm job %s is running no step %s; `mpiwhy jobs` lists your steps", parts[0], parts[1]);
    return false;
}

bool steps_job_has_ended(const char *id, double timeout)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GArray) jobs = list_by_id(id, "--states=RUNNING,SUSPENDED,STOPPED", timeout, &error);
    return jobs ? jobs->len == 0 : error->code == ERROR_GONE;
}

bool steps_resolve_srun(pid_t srun, double timeout, struct allocation *ret, GError **error)
{
    SCOPED(proc_table) *table = proc_table_new();
    const struct proc *proc = proc_get(table, srun);
    g_autoptr(GArray) jobs = list_running_jobs(proc ? proc->uid : getuid(), timeout, error);
    g_autoptr(GArray) steps = jobs ? slurm_list_steps(jobs, timeout, error) : NULL;
    FOR_EACH (const struct step, step, steps) {
        if (host_pid_if_local(step->srun) == srun) {
            *ret = allocation_of(step);
            return true;
        }
    }
    if (steps)
        g_set_error(error, MPIWHY_ERROR, ERROR_GONE,
                    "the srun with pid %d runs no step; try again if it is waiting or starting", srun);
    return false;
}

/* The job on this machine that a step is, or whose daemons it runs. */
static struct job *job_of_step(const GPtrArray *jobs, const struct step *step, struct proc_table *table)
{
    g_autofree char *key = g_strconcat(SLURM_KEY, allocation_of(step).selected, NULL);
    for (guint i = 0; i < jobs->len; i++) {
        struct job *job = jobs->pdata[i];
        struct proc *top = proc_get(table, job->launcher_pid ?: job->pid);
        if (top && (proc_descends_from(proc_get(table, host_pid_if_local(step->srun)), top) ||
                    g_strcmp0(slurm_step_above(top), key) == 0))
            return job;
    }
    return NULL;
}

static bool is_numbered(const struct step *step)
{
    return g_ascii_isdigit(step->id[strlen(step->id) - 1]);
}

/* A batch script may run an mpiexec that stays on its node, and so makes no step of its own. */
static bool may_be_mpi(const GArray *steps, const struct step *step)
{
    if (!g_str_has_suffix(step->id, ".batch"))
        return is_numbered(step);
    FOR_EACH (const struct step, other, steps)
        if (other->job->id == step->job->id && is_numbered(other))
            return false;
    return true;
}

static struct job *job_new_of_step(const struct step *step)
{
    struct job *job = job_find_multinode(host_pid_if_local(step->srun), NULL) ?: job_new_empty("slurm");
    g_autofree char *target = g_strconcat(SLURM_TARGET, step->id, NULL);
    job->scheduler_id = g_intern_string(target);
    bool runs_daemons = !is_numbered(step);
    for (size_t i = 0; launchers[i]; i++)
        runs_daemons |= launchers[i]->daemon_pattern &&
                        g_regex_match_simple(launchers[i]->daemon_pattern, step->name, G_REGEX_RAW, 0);
    job->size_known = !runs_daemons;
    g_array_set_size(job->ranks, 0);
    for (int i = 0; i < MIN(step->tasks, SNAPSHOT_MAX_RANKS); i++) {
        struct job_rank rank = { RANK_UNREAD, .id.world_rank = i, .id.parent = -1,
                                 .id.executable = step->name };
        g_array_append_val(job->ranks, rank);
    }
    return job;
}

void steps_add_jobs(GPtrArray *jobs, double timeout)
{
    g_autoptr(GArray) running = list_running_jobs(getuid(), timeout, NULL);
    g_autoptr(GArray) own = slurm_list_steps(running, timeout, NULL);
    SCOPED(proc_table) *table = proc_table_new();
    g_autoptr(GPtrArray) here = g_ptr_array_copy(jobs, NULL, NULL);
    g_ptr_array_set_free_func(here, NULL);
    FOR_EACH (const struct step, step, own)
        if (may_be_mpi(own, step) && !job_of_step(here, step, table))
            g_ptr_array_add(jobs, job_new_of_step(step));
}

static bool add_berths(GArray *berths, const char *allocation, const char *nodes, double timeout,
                       GError **error)
{
    g_auto(GStrv) hosts = slurm_expand_hosts(nodes, timeout, error);
    for (char **host = hosts; hosts && *host; host++)
        g_array_append_vals(berths, &(struct berth){ g_intern_string(*host), g_intern_string(allocation) },
                            1);
    return hosts;
}

/* No srun spans components unless it is told what to run on each. */
static bool add_components(GArray *berths, const char *id, double timeout, GError **error)
{
    g_autoptr(GArray) components = list_by_id(id, "--states=RUNNING", timeout, error);
    FOR_EACH (const struct slurm_job, job, components) {
        g_autofree char *component = g_strdup_printf("%s%d", id, job->component);
        if (!add_berths(berths, component, job->nodes, timeout, error))
            return false;
    }
    return components;
}

GArray *steps_list_berths(const char *id, const char *nodes, double timeout, GError **error)
{
    g_autoptr(GArray) berths = g_array_new(FALSE, FALSE, sizeof(struct berth));
    bool is_listed = g_str_has_suffix(id, SLURM_COMPONENT_MARK)
                         ? add_components(berths, id, timeout, error)
                         : add_berths(berths, id, nodes, timeout, error);
    return is_listed ? g_steal_pointer(&berths) : NULL;
}

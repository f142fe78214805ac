#include "survey/steps.h"

#include "common/array.h"
#include "common/error.h"
#include "mpir/launchers/branch.h"
#include "mpir/launchers/slurm.h"
#include "mpir/launchers/sockets.h"
#include "snapshot/schema.h"
#include "survey/transport.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

/* Texts are interned. A task of an array has two ids: 12_7 for people, and a plain number on its nodes. */
struct slurm_job {
    const char *id, *plain_id, *array_id, *state, *nodes;
};

struct step {
    const char *id, *name, *nodes;
    const struct slurm_job *job;
    int tasks;
    pid_t srun; /* 0 unless that runs on this machine */
};

/* The alarm outlasts the exec. */
static void set_deadline(void *seconds)
{
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    alarm(GPOINTER_TO_UINT(seconds));
}

static char *ask_slurm(const char *const *command, double timeout, GError **error)
{
    g_autofree char *output = NULL, *complaints = NULL;
    g_autoptr(GError) failure = NULL;
    int status = 0;
    g_spawn_sync(NULL, (char **)command, NULL, G_SPAWN_SEARCH_PATH, set_deadline,
                 GUINT_TO_POINTER((guint)timeout + 1), &output, &complaints, &status, &failure);
    if (failure)
        g_set_error(error, MPIWHY_ERROR, ERROR_FAILED,
                    "cannot ask Slurm: %s; go to a machine that has its commands", failure->message);
    else if (WIFSIGNALED(status) && WTERMSIG(status) == SIGALRM)
        g_set_error(error, MPIWHY_ERROR, ERROR_FAILED,
                    "%s gave no answer within %g s; --node-timeout allows more", command[0], timeout);
    else if (status != 0)
        g_set_error(error, MPIWHY_ERROR, ERROR_GONE, "%s said: %s; `mpiwhy jobs` lists your steps",
                    command[0], g_strdelimit(g_strstrip(*complaints ? complaints : output), "\n", ' '));
    else
        return g_steal_pointer(&output);
    return NULL;
}

static const char *group_of(const GMatchInfo *match, int group)
{
    g_autofree char *text = g_match_info_fetch(match, group);
    return g_intern_string(text);
}

static int number_in(const GMatchInfo *match, int group)
{
    g_autofree char *text = g_match_info_fetch(match, group);
    return (int)strtol(text, NULL, 10);
}

/* Of struct slurm_job. The options are squeue's. */
static GArray *list_jobs(const char *which, const char *states, double timeout, GError **error)
{
    g_autofree char *lines =
        ask_slurm((const char *[]){ "squeue", "--noheader", "--format=%i %A %F %T %N", which, states, NULL },
                  timeout, error);
    if (!lines)
        return NULL;
    GArray *jobs = g_array_new(FALSE, FALSE, sizeof(struct slurm_job));
    g_autoptr(GRegex) row =
        g_regex_new("^(\\S+) (\\d+) (\\d+) (\\S+) ?(\\S*)", G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(row, lines, 0, &match); g_match_info_matches(match); g_match_info_next(match, NULL)) {
        struct slurm_job job = { group_of(match, 1), group_of(match, 2), group_of(match, 3),
                                 group_of(match, 4), group_of(match, 5) };
        g_array_append_val(jobs, job);
    }
    return jobs;
}

static GArray *list_running_jobs(uid_t user, double timeout, GError **error)
{
    g_autofree char *option = g_strdup_printf("--user=%u", user);
    return list_jobs(option, "--states=RUNNING", timeout, error);
}

static void read_steps(const char *lines, GHashTable *jobs_by_id, GArray *steps)
{
    g_autoptr(GRegex) row = g_regex_new("^StepId=((\\S+)\\.\\w+) .*?NodeList=(\\S+) .*?Tasks=(\\d+) "
                                        "Name=(.*) Network=.* SrunHost:Pid=(\\S+):(\\d+)",
                                        G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(row, lines, 0, &match); g_match_info_matches(match); g_match_info_next(match, NULL)) {
        struct step step = { .id = group_of(match, 1),
                             .job = g_hash_table_lookup(jobs_by_id, group_of(match, 2)),
                             .nodes = group_of(match, 3),
                             .tasks = number_in(match, 4),
                             .name = group_of(match, 5) };
        step.srun = host_names_agree(group_of(match, 6), g_get_host_name()) ? number_in(match, 7) : 0;
        if (step.job && !g_str_equal(step.name, AGENT_STEP_NAME))
            g_array_append_val(steps, step);
    }
}

/* Of struct step, which point into `jobs`. Asked for all steps, scontrol leaves those of arrays out. */
static GArray *list_steps(const GArray *jobs, double timeout, GError **error)
{
    g_autoptr(GHashTable) groups =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_hash_table_unref);
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    FOR_EACH (struct slurm_job, job, jobs) {
        void *name = strchr(job->id, '_') || jobs->len == 1 ? (void *)job->array_id : NULL;
        if (!g_hash_table_contains(groups, name)) {
            g_hash_table_insert(groups, name, g_hash_table_new(NULL, NULL));
            g_ptr_array_add(names, name);
        }
        g_hash_table_insert(g_hash_table_lookup(groups, name), (void *)job->id, job);
    }
    g_autoptr(GArray) steps = g_array_new(FALSE, FALSE, sizeof(struct step));
    for (guint i = 0; i < names->len; i++) {
        g_autofree char *lines =
            ask_slurm((const char *[]){ "scontrol", "--oneliner", "show", "step", names->pdata[i], NULL },
                      timeout, error);
        if (!lines)
            return NULL;
        read_steps(lines, g_hash_table_lookup(groups, names->pdata[i]), steps);
    }
    return g_steal_pointer(&steps);
}

static struct allocation allocation_of(const struct step *step)
{
    g_autofree char *plain = g_strconcat(step->job->plain_id, strrchr(step->id, '.'), NULL);
    return (struct allocation){ step->job->plain_id, g_intern_string(plain), step->nodes };
}

/* An array that holds just that job. For the id of an array, squeue lists all of its tasks. */
static GArray *find_running_job(const char *id, double timeout, GError **error)
{
    g_autofree char *option = g_strconcat("--jobs=", id, NULL);
    g_autoptr(GArray) jobs = list_jobs(option, "--states=all", timeout, error);
    FOR_EACH (const struct slurm_job, job, jobs) {
        if (!g_str_equal(job->id, id) && !g_str_equal(job->plain_id, id))
            continue;
        if (g_str_equal(job->state, "RUNNING"))
            return g_array_append_vals(g_array_new(FALSE, FALSE, sizeof *job), job, 1);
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
    if (!g_regex_match_simple("^[1-9]\\d{0,9}(_\\d{1,9})?(\\.(\\d{1,9}|batch|interactive))?\\z", name,
                              G_REGEX_RAW, 0)) {
        g_set_error(error, MPIWHY_ERROR, ERROR_USAGE,
                    "'" SLURM_TARGET "%s' names no Slurm job; write it as slurm:1234 or slurm:1234.0", name);
        return false;
    }
    g_auto(GStrv) parts = g_strsplit(name, ".", 2);
    g_autoptr(GArray) jobs = find_running_job(parts[0], timeout, error);
    if (!jobs)
        return false;
    const struct slurm_job *job = &g_array_index(jobs, struct slurm_job, 0);
    *ret = (struct allocation){ job->plain_id, job->plain_id, job->nodes };
    if (!parts[1])
        return true;
    g_autoptr(GArray) steps = list_steps(jobs, timeout, error);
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

bool steps_resolve_srun(pid_t srun, double timeout, struct allocation *ret, GError **error)
{
    SCOPED(proc_table) *table = proc_table_new();
    const struct proc *proc = proc_get(table, srun);
    g_autoptr(GArray) jobs = list_running_jobs(proc ? proc->uid : getuid(), timeout, error);
    g_autoptr(GArray) steps = jobs ? list_steps(jobs, timeout, error) : NULL;
    FOR_EACH (const struct step, step, steps) {
        if (step->srun == srun) {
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
        if (top && (proc_descends_from(proc_get(table, step->srun), top) ||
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
        if (other->job == step->job && is_numbered(other))
            return false;
    return true;
}

static struct job *job_new_of_step(const struct step *step)
{
    struct job *job = job_find_spread(step->srun, NULL) ?: job_new_empty("slurm");
    g_autofree char *target = g_strconcat(SLURM_TARGET, step->id, NULL);
    job->step = g_intern_string(target);
    bool runs_daemons = !is_numbered(step);
    for (size_t i = 0; launchers[i]; i++)
        runs_daemons |=
            launchers[i]->daemons && g_regex_match_simple(launchers[i]->daemons, step->name, G_REGEX_RAW, 0);
    job->size_known = !runs_daemons;
    g_array_set_size(job->ranks, 0);
    for (int i = 0; i < MIN(step->tasks, SNAPSHOT_MAX_RANKS); i++) {
        struct job_rank rank = { RANK_UNSEEN, .world_rank = i, .parent = -1, .executable = step->name };
        g_array_append_val(job->ranks, rank);
    }
    return job;
}

void steps_add_jobs(GPtrArray *jobs, double timeout)
{
    g_autoptr(GArray) running = list_running_jobs(getuid(), timeout, NULL);
    g_autoptr(GArray) own = list_steps(running, timeout, NULL);
    SCOPED(proc_table) *table = proc_table_new();
    g_autoptr(GPtrArray) here = g_ptr_array_copy(jobs, NULL, NULL);
    g_ptr_array_set_free_func(here, NULL);
    FOR_EACH (const struct step, step, own)
        if (may_be_mpi(own, step) && !job_of_step(here, step, table))
            g_ptr_array_add(jobs, job_new_of_step(step));
}

GStrv steps_expand_hosts(const char *list, double timeout, GError **error)
{
    if (!g_regex_match_simple("^\\w[\\w.,\\[\\]-]*\\z", list, G_REGEX_RAW, 0)) {
        g_set_error(error, MPIWHY_ERROR, ERROR_FAILED,
                    "the job gives '%s' as its nodes, which is no host list; name it as slurm:JOB", list);
        return NULL;
    }
    if (!strchr(list, '['))
        return g_strsplit(list, ",", -1);
    g_autofree char *lines =
        ask_slurm((const char *[]){ "scontrol", "show", "hostnames", list, NULL }, timeout, error);
    return lines ? g_strsplit(g_strstrip(lines), "\n", -1) : NULL;
}

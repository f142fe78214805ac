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

/* Texts are interned. */
struct step {
    const char *id, *name, *nodes;
    int tasks;
    pid_t srun; /* 0 unless that runs on this machine */
    uid_t user;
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

/* Of struct step. `selected` may be NULL, for all. */
static GArray *list_steps(const char *selected, double timeout, GError **error)
{
    g_autofree char *lines = ask_slurm(
        (const char *[]){ "scontrol", "--oneliner", "show", "step", selected, NULL }, timeout, error);
    if (!lines)
        return NULL;
    GArray *steps = g_array_new(FALSE, FALSE, sizeof(struct step));
    g_autoptr(GRegex) row = g_regex_new("^StepId=(\\S+) UserId=(\\d+) .*?NodeList=(\\S+) .*?Tasks=(\\d+) "
                                        "Name=(.*) Network=.* SrunHost:Pid=(\\S+):(\\d+)",
                                        G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(row, lines, 0, &match); g_match_info_matches(match); g_match_info_next(match, NULL)) {
        struct step step = { .id = group_of(match, 1),
                             .user = number_in(match, 2),
                             .nodes = group_of(match, 3),
                             .tasks = number_in(match, 4),
                             .name = group_of(match, 5) };
        step.srun = host_names_agree(group_of(match, 6), g_get_host_name()) ? number_in(match, 7) : 0;
        if (!g_str_equal(step.name, AGENT_STEP_NAME))
            g_array_append_val(steps, step);
    }
    return steps;
}

/* For the id of an array, squeue lists all of its tasks. */
static bool resolve_job(const char *id, double timeout, struct allocation *ret, GError **error)
{
    g_autofree char *option = g_strconcat("--jobs=", id, NULL);
    g_autofree char *lines = ask_slurm(
        (const char *[]){ "squeue", "--noheader", "--states=all", "--format=%A %T %N", option, NULL },
        timeout, error);
    if (!lines)
        return false;
    g_autofree char *pattern = g_strdup_printf("(?m)^(%s) (\\S+) ?(\\S*)", strchr(id, '_') ? "\\d+" : id);
    g_auto(GStrv) fields = g_regex_split_simple(pattern, lines, G_REGEX_RAW, 0);
    if (g_strv_length(fields) < 4)
        g_set_error(error, MPIWHY_ERROR, ERROR_GONE, "Slurm has no job %s; `mpiwhy jobs` lists your steps",
                    id);
    else if (!g_str_equal(fields[2], "RUNNING"))
        g_set_error(error, MPIWHY_ERROR, ERROR_GONE,
                    "Slurm job %s is %s, not running; `mpiwhy jobs` lists your steps", id, fields[2]);
    else
        *ret = (struct allocation){ g_intern_string(fields[1]), g_intern_string(fields[1]),
                                    g_intern_string(fields[3]) };
    return g_strv_length(fields) >= 4 && g_str_equal(fields[2], "RUNNING");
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
    if (!resolve_job(parts[0], timeout, ret, error))
        return false;
    if (!parts[1])
        return true;
    g_autofree char *selected = g_strconcat(ret->job, ".", parts[1], NULL);
    ret->selected = g_intern_string(selected);
    g_autoptr(GArray) steps = list_steps(ret->job, timeout, error);
    FOR_EACH (const struct step, step, steps) {
        if (g_str_has_suffix(step->id, strchr(selected, '.'))) {
            ret->nodes = step->nodes;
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
    g_autoptr(GArray) steps = list_steps(NULL, timeout, error);
    FOR_EACH (const struct step, step, steps)
        if (proc && step->srun == srun && step->user == proc->uid)
            return steps_resolve(step->id, timeout, ret, error);
    if (steps)
        g_set_error(error, MPIWHY_ERROR, ERROR_GONE,
                    "the srun with pid %d runs no step; try again if it is waiting or starting", srun);
    return false;
}

/* The job on this machine that a step is, or whose daemons it runs. */
static struct job *job_of_step(const GPtrArray *jobs, const struct step *step, struct proc_table *table)
{
    g_autofree char *key = g_strconcat(SLURM_KEY, step->id, NULL);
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
    size_t job_length = strlen(step->id) - strlen("batch");
    FOR_EACH (const struct step, other, steps)
        if (strncmp(other->id, step->id, job_length) == 0 && is_numbered(other))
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
    g_autoptr(GArray) all = list_steps(NULL, timeout, NULL),
                      own = g_array_new(FALSE, FALSE, sizeof(struct step));
    FOR_EACH (const struct step, step, all)
        if (step->user == getuid())
            g_array_append_vals(own, step, 1);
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

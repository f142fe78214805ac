#include "scheduler/slurm/commands.h"

#include "cluster/transport.h"
#include "common/array.h"
#include "common/error.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

/* The alarm outlasts the exec. */
static void set_deadline(void *seconds)
{
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    alarm(GPOINTER_TO_UINT(seconds));
}

/* People set such variables to narrow what squeue shows them. */
static GStrv without_filters(void)
{
    g_auto(GStrv) whole = g_get_environ();
    g_autoptr(GStrvBuilder) kept = g_strv_builder_new();
    for (char **variable = whole; *variable; variable++)
        if (!g_str_has_prefix(*variable, "SQUEUE_"))
            g_strv_builder_add(kept, *variable);
    return g_strv_builder_end(kept);
}

static void explain_refusal(const char *program, char *words, GError **error)
{
    bool is_gone = g_regex_match_simple("Invalid job id|Job step \\S+ not found", words, G_REGEX_RAW, 0);
    g_set_error(error, MPIWHY_ERROR, is_gone ? ERROR_GONE : ERROR_FAILED, "%s said: %s; %s", program,
                g_strdelimit(g_strstrip(words), "\n", ' '),
                is_gone ? "`mpiwhy jobs` lists your steps" : "try again once Slurm answers");
}

static char *ask_slurm(const char *const *command, double timeout, GError **error)
{
    g_autofree char *output = NULL, *complaints = NULL;
    g_autoptr(GError) failure = NULL;
    int status = 0;
    g_auto(GStrv) environment = without_filters();
    g_spawn_sync(NULL, (char **)command, environment, G_SPAWN_SEARCH_PATH, set_deadline,
                 GUINT_TO_POINTER((guint)timeout + 1), &output, &complaints, &status, &failure);
    if (failure)
        g_set_error(error, MPIWHY_ERROR, ERROR_FAILED,
                    "cannot ask Slurm: %s; go to a machine that has its commands", failure->message);
    else if (WIFSIGNALED(status) && WTERMSIG(status) == SIGALRM)
        g_set_error(error, MPIWHY_ERROR, ERROR_FAILED,
                    "%s gave no answer within %g s; --node-timeout allows more", command[0], timeout);
    else if (status != 0)
        explain_refusal(command[0], *complaints ? complaints : output, error);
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

GArray *slurm_list_jobs(const char *which, const char *states, double timeout, GError **error)
{
    g_autofree char *lines = ask_slurm(
        (const char *[]){ "squeue", "--all", "--noheader", "--format=%i %A %F %T %N", which, states, NULL },
        timeout, error);
    if (!lines)
        return NULL;
    GArray *jobs = g_array_new(FALSE, FALSE, sizeof(struct slurm_job));
    g_autoptr(GRegex) row = g_regex_new("^([^+\\s]+)\\+?(\\d*) (\\d+) (\\d+) (\\S+) ?(\\S*)",
                                        G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(row, lines, 0, &match); g_match_info_matches(match); g_match_info_next(match, NULL)) {
        bool is_component = *group_of(match, 2);
        struct slurm_job job = { .id = group_of(match, 1),
                                 .plain_id = group_of(match, is_component ? 1 : 3),
                                 .filed_under = group_of(match, 4),
                                 .component = is_component ? number_in(match, 2) : -1,
                                 .state = group_of(match, 5),
                                 .nodes = group_of(match, 6) };
        g_array_append_val(jobs, job);
    }
    return jobs;
}

const char *host_lists_join(const char *some, const char *more)
{
    g_autofree char *both = some ? g_strconcat(some, ",", more, NULL) : NULL;
    return g_intern_string(both ?: more);
}

/* `places` maps the id of each step to one more than its index. */
static void add_step(GArray *steps, GHashTable *places, struct step step)
{
    guint place = GPOINTER_TO_UINT(g_hash_table_lookup(places, step.id));
    if (place) {
        struct step *first = &g_array_index(steps, struct step, place - 1);
        first->tasks += step.tasks;
        first->nodes = host_lists_join(first->nodes, step.nodes);
    } else {
        g_array_append_val(steps, step);
        g_hash_table_insert(places, (void *)step.id, GUINT_TO_POINTER(steps->len));
    }
}

static void read_steps(const char *lines, GHashTable *jobs_by_name, GArray *steps, GHashTable *places)
{
    g_autoptr(GRegex) row =
        g_regex_new("^StepId=(\\S+)(\\.\\w+)(?:\\+\\d+)? .*?NodeList=(\\S+) .*?Tasks=(\\d+) "
                    "Name=(.*) Network=.* SrunHost:Pid=(\\S+):(\\d+)",
                    G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(row, lines, 0, &match); g_match_info_matches(match); g_match_info_next(match, NULL)) {
        const struct slurm_job *job = g_hash_table_lookup(jobs_by_name, group_of(match, 1));
        if (!job || g_str_equal(group_of(match, 5), AGENT_STEP_NAME))
            continue;
        g_autofree char *id = g_strconcat(job->id, group_of(match, 2), NULL);
        add_step(steps, places,
                 (struct step){ .id = g_intern_string(id),
                                .job = job,
                                .nodes = group_of(match, 3),
                                .tasks = number_in(match, 4),
                                .name = group_of(match, 5),
                                .srun = { group_of(match, 6), number_in(match, 7) } });
    }
}

/* Asked for all steps, scontrol leaves those of arrays out. */
GArray *slurm_list_steps(const GArray *jobs, double timeout, GError **error)
{
    g_autoptr(GHashTable) groups =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_hash_table_unref);
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    FOR_EACH (struct slurm_job, job, jobs) {
        void *name = strchr(job->id, '_') || jobs->len == 1 ? (void *)job->filed_under : NULL;
        if (!g_hash_table_contains(groups, name)) {
            g_hash_table_insert(groups, name, g_hash_table_new(NULL, NULL));
            g_ptr_array_add(names, name);
        }
        g_hash_table_insert(g_hash_table_lookup(groups, name),
                            (void *)(job->component < 0 ? job->id : job->filed_under), job);
    }
    g_autoptr(GArray) steps = g_array_new(FALSE, FALSE, sizeof(struct step));
    g_autoptr(GHashTable) places = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < names->len; i++) {
        g_autofree char *lines =
            ask_slurm((const char *[]){ "scontrol", "--oneliner", "show", "step", names->pdata[i], NULL },
                      timeout, error);
        if (!lines)
            return NULL;
        read_steps(lines, g_hash_table_lookup(groups, names->pdata[i]), steps, places);
    }
    return g_steal_pointer(&steps);
}

GStrv slurm_expand_hosts(const char *list, double timeout, GError **error)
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

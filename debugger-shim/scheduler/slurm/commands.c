#include "scheduler/slurm/commands.h"

#include "common/error.h"
#include "common/foreach.h"
#include "common/subprocess.h"

#include <stdlib.h>
#include <sys/stat.h>

/* Slurm's exit status does not tell a job that is gone from any other failure, but its message does. */
static void set_command_error(const char *program, char *message, GError **error)
{
    bool is_gone = g_regex_match_simple("Invalid job id|Job step \\S+ not found", message, G_REGEX_RAW, 0);
    g_set_error(error, MPIWHY_ERROR, is_gone ? ERROR_GONE : ERROR_FAILED, "%s said: %s; %s", program,
                g_strdelimit(g_strstrip(message), "\n", ' '),
                is_gone ? "`mpiwhy jobs` lists your steps" : "try again once Slurm answers");
}

static char *run_command(const char *const *command, double timeout, GError **error)
{
    g_autoptr(GError) failure = NULL;
    /* Users set these variables to narrow what squeue shows them, which could hide their job from us. */
    g_auto(GStrv) environment = scheduler_environment_without("^SQUEUE_");
    const struct subprocess child = { command, environment, .timeout_ms = (int64_t)(timeout + 1) * 1000 };
    SCOPED(subprocess_result) *result = subprocess_run(&child, &failure);
    if (!result)
        g_set_error(error, MPIWHY_ERROR, ERROR_FAILED,
                    "cannot ask Slurm: %s; go to a machine that has its commands", failure->message);
    else if (result->timed_out)
        g_set_error(error, MPIWHY_ERROR, ERROR_FAILED,
                    "%s gave no answer within %g s; --node-timeout allows more", command[0], timeout);
    else if (result->wait_status != 0)
        set_command_error(command[0], (result->errors->len ? result->errors : result->output)->str, error);
    else
        return g_strdup(result->output->str);
    return NULL;
}

static const char *match_text(const GMatchInfo *match, int group)
{
    g_autofree char *text = g_match_info_fetch(match, group);
    return g_intern_string(text);
}

static int match_number(const GMatchInfo *match, int group)
{
    return (int)strtol(match_text(match, group), NULL, 10);
}

GArray *slurm_list_jobs(const char *selection, const char *states, double timeout, GError **error)
{
    const char *command[] = { "squeue",  "--all", "--noheader", "--format=%i %A %F %T %N",
                              selection, states,  NULL };
    g_autofree char *lines = run_command(command, timeout, error);
    if (!lines)
        return NULL;
    GArray *jobs = g_array_new(FALSE, FALSE, sizeof(struct slurm_job));
    g_autoptr(GRegex) row = g_regex_new("^([^+\\s]+)\\+?(\\d*) (\\d+) (\\d+) (\\S+) ?(\\S*)",
                                        G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(row, lines, 0, &match); g_match_info_matches(match); g_match_info_next(match, NULL)) {
        bool is_component = *match_text(match, 2);
        struct slurm_job job = { .id = match_text(match, 1),
                                 .plain_id = match_text(match, is_component ? 1 : 3),
                                 .scontrol_id = match_text(match, 4),
                                 .component = is_component ? match_number(match, 2) : -1,
                                 .state = match_text(match, 5),
                                 .nodes = match_text(match, 6) };
        g_array_append_val(jobs, job);
    }
    return jobs;
}

const char *slurm_join_hosts(const char *first, const char *second)
{
    g_autofree char *both = first ? g_strconcat(first, ",", second, NULL) : NULL;
    return g_intern_string(both ?: second);
}

/* Joins the components of a heterogeneous step. `positions` maps each step's id to its index plus one. */
static void add_step(GArray *steps, GHashTable *positions, struct slurm_step step)
{
    guint position = GPOINTER_TO_UINT(g_hash_table_lookup(positions, step.id));
    if (position) {
        struct slurm_step *first = &g_array_index(steps, struct slurm_step, position - 1);
        first->tasks += step.tasks;
        first->nodes = slurm_join_hosts(first->nodes, step.nodes);
    } else {
        g_array_append_val(steps, step);
        g_hash_table_insert(positions, (void *)step.id, GUINT_TO_POINTER(steps->len));
    }
}

static void parse_steps(const char *lines, GHashTable *jobs_by_id, GArray *steps, GHashTable *positions)
{
    g_autoptr(GRegex) row =
        g_regex_new("^StepId=(\\S+)(\\.\\w+)(?:\\+\\d+)? .*?NodeList=(\\S+) .*?Tasks=(\\d+) "
                    "Name=(.*) Network=.* SrunHost:Pid=(\\S+):(\\d+)",
                    G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(row, lines, 0, &match); g_match_info_matches(match); g_match_info_next(match, NULL)) {
        const struct slurm_job *job = g_hash_table_lookup(jobs_by_id, match_text(match, 1));
        if (!job || g_str_equal(match_text(match, 5), AGENT_STEP_NAME))
            continue;
        g_autofree char *id = g_strconcat(job->id, match_text(match, 2), NULL);
        add_step(steps, positions,
                 (struct slurm_step){ .id = g_intern_string(id),
                                      .job = job,
                                      .nodes = match_text(match, 3),
                                      .tasks = match_number(match, 4),
                                      .name = match_text(match, 5),
                                      .srun = { match_text(match, 6), match_number(match, 7) } });
    }
}

/* One scontrol without an id lists the steps of all jobs except arrays, so each array needs its own query. */
GArray *slurm_list_steps(const GArray *jobs, double timeout, GError **error)
{
    g_autoptr(GHashTable) jobs_by_query =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_hash_table_unref);
    g_autoptr(GPtrArray) queries = g_ptr_array_new();
    FOR_EACH (struct slurm_job, job, jobs) {
        void *query = strchr(job->id, '_') || jobs->len == 1 ? (void *)job->scontrol_id : NULL;
        if (!g_hash_table_contains(jobs_by_query, query)) {
            g_hash_table_insert(jobs_by_query, query, g_hash_table_new(NULL, NULL));
            g_ptr_array_add(queries, query);
        }
        g_hash_table_insert(g_hash_table_lookup(jobs_by_query, query),
                            (void *)(job->component < 0 ? job->id : job->scontrol_id), job);
    }
    g_autoptr(GArray) steps = g_array_new(FALSE, FALSE, sizeof(struct slurm_step));
    g_autoptr(GHashTable) positions = g_hash_table_new(NULL, NULL);
    FOR_EACH_PTR (const char, query, queries) {
        const char *command[] = { "scontrol", "--oneliner", "show", "step", query, NULL };
        g_autofree char *lines = run_command(command, timeout, error);
        if (!lines)
            return NULL;
        parse_steps(lines, g_hash_table_lookup(jobs_by_query, query), steps, positions);
    }
    return g_steal_pointer(&steps);
}

GStrv slurm_expand_hosts(const char *list, double timeout, GError **error)
{
    if (!g_regex_match_simple("^\\w[\\w.,\\[\\]-]*\\z", list, G_REGEX_RAW, 0)) {
        g_set_error(error, MPIWHY_ERROR, ERROR_FAILED,
                    "the job's node list '%s' is not a valid host list; name the job as slurm:JOB", list);
        return NULL;
    }
    if (!strchr(list, '['))
        return g_strsplit(list, ",", -1);
    g_autofree char *lines =
        run_command((const char *[]){ "scontrol", "show", "hostnames", list, NULL }, timeout, error);
    return lines ? g_strsplit(g_strstrip(lines), "\n", -1) : NULL;
}

const char *slurm_find_log(const char *id, double timeout)
{
    g_autofree char *text =
        run_command((const char *[]){ "scontrol", "show", "job", id, NULL }, timeout, NULL);
    g_autoptr(GRegex) fields = g_regex_new("^ +UserId=[^(]*\\((\\d+)\\)(?s:.*?)^ +StdErr=(/.*)$",
                                           G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    struct stat status;
    if (!text || !g_regex_match(fields, text, 0, &match) || stat(match_text(match, 2), &status) != 0)
        return NULL;
    return status.st_uid == (uid_t)match_number(match, 1) ? match_text(match, 2) : NULL;
}

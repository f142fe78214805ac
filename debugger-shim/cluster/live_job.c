#include "cluster/live_job.h"

#include "cluster/local_ranks.h"
#include "cluster/multinode.h"
#include "collect/connected_jobs.h"
#include "collect/exit_records.h"
#include "collect/mpi_rank.h"
#include "common/error.h"

/* Learning may compile and run a probe, more than once. */
enum { PATIENCE_FOR_LEARNING = 6 };

struct survey {
    struct job *job;
    guint own_ranks; /* how many come before those of the jobs that are joined to it */
    gint64 found_us;
    bool is_fresh; /* nothing has used the job's table yet */
    struct collector *collector;
    struct numbering *numbering;
    struct reach_options reach;
    struct cluster *cluster; /* NULL while the job is wholly on this machine */
};

static bool is_spread(const struct job *job)
{
    return job->branch || !job->pid;
}

static void take_job(struct survey *survey, struct job *job)
{
    /* A script may have gone on to its next job. */
    if (survey->job && survey->job->launcher_pid != job->launcher_pid)
        g_clear_pointer(&survey->numbering, numbering_free);
    survey->numbering = survey->numbering ?: numbering_new();
    g_clear_pointer(&survey->job, job_free);
    survey->job = job;
    survey->own_ranks = job->ranks->len;
    survey->found_us = g_get_monotonic_time();
    if (!is_spread(job))
        bridges_extend_job(job, survey->collector);
}

struct survey *survey_new(struct job *job, const struct reach_options *reach)
{
    struct survey *survey = g_new(struct survey, 1);
    *survey = (struct survey){ .is_fresh = !is_spread(job), .collector = collector_new() };
    if (reach)
        survey->reach = *reach;
    take_job(survey, job);
    return survey;
}

struct survey *survey_open(pid_t pid, const struct reach_options *reach, GError **error)
{
    struct job *job = job_find_spread(pid, error);
    return job ? survey_new(job, reach) : NULL;
}

void survey_free(struct survey *survey)
{
    g_clear_pointer(&survey->cluster, cluster_free);
    job_free(survey->job);
    collector_free(survey->collector);
    numbering_free(survey->numbering);
    g_free(survey);
}

const struct job *survey_job(const struct survey *survey)
{
    return survey->job;
}

const struct numbering *survey_numbering(const struct survey *survey)
{
    return survey->numbering;
}

/* A job that is starting may turn out to have other nodes. */
static bool find_here(struct survey *survey, GError **error)
{
    if (survey->cluster)
        return true;
    if (!survey->is_fresh && survey->job->pid) {
        struct job *job = job_find_spread(survey->job->pid, NULL);
        if (!job) {
            g_set_error(error, MPIWHY_ERROR, ERROR_GONE,
                        "job %d ended during the look; `mpiwhy jobs` lists the jobs that are left",
                        survey->job->pid);
            return false;
        }
        take_job(survey, job);
    }
    if (is_spread(survey->job))
        survey->cluster = cluster_new(survey->job, survey->collector, &survey->reach, error);
    return survey->cluster || !is_spread(survey->job);
}

bool survey_find(struct survey *survey, GError **error)
{
    if (survey->is_fresh)
        return true;
    survey->is_fresh = find_here(survey, error) && (!survey->cluster || cluster_find(survey->cluster, error));
    return survey->is_fresh;
}

struct whereabouts survey_launcher(const struct survey *survey)
{
    return survey->cluster
               ? cluster_launcher(survey->cluster)
               : (struct whereabouts){ g_intern_string(g_get_host_name()), survey->job->launcher_pid };
}

static struct mpi_rank find_in_reply(GVariant *reply, pid_t pid)
{
    struct told {
        gint32 pid;
        struct mpi_rank rank;
    };
    gsize count = 0;
    const struct told *list = reply && g_variant_is_of_type(reply, G_VARIANT_TYPE("a(iii)"))
                                  ? g_variant_get_fixed_array(reply, &count, sizeof *list)
                                  : NULL;
    for (gsize i = 0; i < count; i++)
        if (list[i].pid == pid)
            return list[i].rank;
    return (struct mpi_rank){ -1, 0 };
}

/* For the processes whose rank no inspection has shown. With NULL for `library`, only recorders are asked. */
static void read_mpi_ranks(struct survey *survey, const struct reader_options *library)
{
    const struct job *job = survey->job;
    if (!(library || job->prepared) || !numbering_is_incomplete(survey->numbering, job))
        return;
    g_autoptr(GHashTable) replies =
        survey_ask(survey, "ranks", g_variant_new("(bb)", library != NULL, library && library->trust));
    for (guint task = 0; task < job->ranks->len; task++) {
        const struct job_rank *listed = &g_array_index(job->ranks, struct job_rank, task);
        if (listed->pid && numbering_get(survey->numbering, job, task).rank < 0)
            numbering_note(survey->numbering, job, task,
                           replies ? find_in_reply(g_hash_table_lookup(replies, listed->host), listed->pid)
                                   : mpi_rank_read(listed, survey->collector, library));
    }
}

struct snapshot *survey_table(struct survey *survey, GError **error)
{
    if (!survey_find(survey, error))
        return NULL;
    survey->is_fresh = false;
    struct snapshot *table = survey->cluster ? cluster_table(survey->cluster) : collect_table(survey->job);
    read_mpi_ranks(survey, &(struct reader_options){ 0 });
    mpi_ranks_reorder(table, survey->job, survey->numbering);
    return table;
}

static bool check_some_rank_read(const struct survey *survey, const struct snapshot *snapshot, GError **error)
{
    const char *why = NULL;
    FOR_EACH (const struct rank, rank, snapshot->ranks) {
        if (rank->presence == PRESENT)
            return true;
        if (!why && rank->presence == UNREAD && rank->pid)
            why = rank->gap;
    }
    if (survey->cluster && !cluster_check_silence(survey->cluster, error))
        return false;
    if (why)
        g_set_error(error, MPIWHY_ERROR, ERROR_DENIED, "%s", why);
    else
        g_set_error(error, MPIWHY_ERROR, ERROR_GONE,
                    "the ranks of job %s ended during the look; `mpiwhy jobs` lists the jobs that are left",
                    job_name(survey->job));
    return false;
}

static rankset *tasks_of(const struct survey *survey, const rankset *ranks)
{
    g_autoptr(GArray) order = numbering_order(survey->numbering, survey->job);
    rankset *tasks = rankset_new();
    for (guint i = 0; i < order->len; i++)
        if (rankset_has(ranks, (int)i) && g_array_index(order, int, i) >= 0)
            rankset_append_unsorted(tasks, g_array_index(order, int, i));
    rankset_normalize(tasks);
    return tasks;
}

/* All below this works in the launcher's order, and all above it in MPI's. */
struct snapshot *survey_look(struct survey *survey, const struct collect_options *options, GError **error)
{
    bool is_found =
        !is_spread(survey->job) && here_table_serves(survey->job->ranks, survey->found_us, options->depth);
    if (!is_found && !find_here(survey, error))
        return NULL;
    survey->is_fresh = false;
    const struct reader_options *library = collect_is_pulse(options->depth) ? NULL : &options->reader;
    if (options->only)
        read_mpi_ranks(survey, library);
    g_autoptr(rankset) tasks = options->only ? tasks_of(survey, options->only) : NULL;
    struct collect_options of_tasks = *options;
    of_tasks.only = tasks;
    SCOPED(snapshot) *snapshot = survey->cluster ? cluster_look(survey->cluster, &of_tasks, error)
                                                 : collect(survey->job, survey->collector, &of_tasks);
    /* It is no failure that the few ranks which were asked for cannot be read. */
    if (!snapshot || !(options->only || check_some_rank_read(survey, snapshot, error)))
        return NULL;
    mpi_ranks_note(snapshot, survey->job, survey->numbering);
    enum collect_depth depth = collect_plain_depth(options->depth);
    if (!options->only && depth != COLLECT_QUICKLY && depth != COLLECT_ALL)
        read_mpi_ranks(survey, library);
    mpi_ranks_reorder(snapshot, survey->job, survey->numbering);
    exit_records_attach(snapshot, survey->job, survey->collector);
    collect_conclude(snapshot);
    return g_steal_pointer(&snapshot);
}

GHashTable *survey_ask(struct survey *survey, const char *verb, GVariant *arguments)
{
    g_autoptr(GVariant) held = g_variant_ref_sink(arguments);
    return survey->cluster ? cluster_ask(survey->cluster, verb, held, 1) : NULL;
}

bool survey_signal(struct survey *survey, int number, GError **error)
{
    if (survey->cluster)
        return cluster_signal(survey->cluster, number, error);
    g_autofree char *failure = here_signal(survey->job->ranks, survey->own_ranks, number);
    if (failure)
        g_set_error_literal(error, MPIWHY_ERROR, ERROR_DENIED, failure);
    return !failure;
}

/* Nodes may have caches of their own, and libraries too. */
static char *learn_everywhere(struct survey *survey, bool trust, GError **error)
{
    g_autoptr(GHashTable) results =
        cluster_ask(survey->cluster, "learn", g_variant_new_boolean(trust), PATIENCE_FOR_LEARNING);
    g_autofree char *path = NULL;
    FOR_EACH (const struct job_rank, rank, survey->job->ranks) {
        GVariant *result = rank->host ? g_hash_table_lookup(results, rank->host) : NULL;
        if (!result || !g_variant_is_of_type(result, G_VARIANT_TYPE("(bay)")))
            continue;
        gboolean has_learned;
        const char *text;
        g_variant_get(result, "(b^&ay)", &has_learned, &text);
        if (!has_learned) {
            g_set_error(error, MPIWHY_ERROR, ERROR_FAILED, "on %s: %s", rank->host, text);
            return NULL;
        }
        path = path ?: g_strdup(text);
    }
    return cluster_check_silence(survey->cluster, error) ? g_steal_pointer(&path) : NULL;
}

char *survey_learn(struct survey *survey, bool trust, GError **error)
{
    if (!survey_find(survey, error))
        return NULL;
    GError *failure = NULL;
    char *path = survey->cluster ? learn_everywhere(survey, trust, &failure)
                                 : here_learn(survey->job->ranks, survey->collector, trust, &failure);
    if (failure)
        g_propagate_error(error, failure);
    else if (!path)
        g_set_error(error, MPIWHY_ERROR, ERROR_FAILED,
                    "no rank of job %s has loaded MPI yet; try again later", job_name(survey->job));
    return path;
}

#include "survey/survey.h"

#include "common/error.h"
#include "learn/learn.h"
#include "snapshot/bridges_jobs.h"

struct survey {
    struct job *job;
    bool is_fresh; /* no look has used the job's table yet */
    struct collector *collector;
    struct reach_options reach;
};

struct survey *survey_new(struct job *job, const struct reach_options *reach)
{
    struct survey *survey = g_new(struct survey, 1);
    *survey = (struct survey){ .job = job, .is_fresh = true, .collector = collector_new() };
    if (reach)
        survey->reach = *reach;
    bridges_extend_job(job, survey->collector);
    return survey;
}

struct survey *survey_open(pid_t pid, const struct reach_options *reach, GError **error)
{
    struct job *job = job_find(pid, error);
    return job ? survey_new(job, reach) : NULL;
}

void survey_free(struct survey *survey)
{
    job_free(survey->job);
    collector_free(survey->collector);
    g_free(survey);
}

const struct job *survey_job(const struct survey *survey)
{
    return survey->job;
}

static bool find_ranks(struct survey *survey, GError **error)
{
    if (survey->is_fresh)
        return true;
    struct job *job = job_find(survey->job->pid, NULL);
    if (!job) {
        g_set_error(error, MPIWHY_ERROR, ERROR_GONE,
                    "job %d ended during the look; `mpiwhy jobs` lists the jobs that are left",
                    survey->job->pid);
        return false;
    }
    bridges_extend_job(job, survey->collector);
    job_free(survey->job);
    survey->job = job;
    return true;
}

struct snapshot *survey_table(struct survey *survey, GError **error)
{
    return find_ranks(survey, error) ? collect_table(survey->job) : NULL;
}

static bool check_some_rank_read(const struct job *job, const struct snapshot *snapshot, GError **error)
{
    const char *why = NULL;
    FOR_EACH (const struct rank, rank, snapshot->ranks) {
        if (rank->presence == PRESENT)
            return true;
        if (!why && rank->presence == UNREAD && rank->pid)
            why = rank->gap;
    }
    if (why)
        g_set_error(error, MPIWHY_ERROR, ERROR_DENIED, "%s", why);
    else
        g_set_error(error, MPIWHY_ERROR, ERROR_GONE,
                    "the ranks of job %d ended during the look; `mpiwhy jobs` lists the jobs that are left",
                    job->pid);
    return false;
}

struct snapshot *survey_look(struct survey *survey, const struct collect_options *options, GError **error)
{
    if (!find_ranks(survey, error))
        return NULL;
    survey->is_fresh = false;
    SCOPED(snapshot) *snapshot = collect(survey->job, survey->collector, options);
    collect_conclude(snapshot);
    /* It is no failure that the few ranks which were asked for cannot be read. */
    return options->only || check_some_rank_read(survey->job, snapshot, error) ? g_steal_pointer(&snapshot)
                                                                               : NULL;
}

char *survey_learn(struct survey *survey, bool trust, GError **error)
{
    FOR_EACH (const struct job_rank, rank, survey->job->ranks) {
        if (rank->has_mpi) {
            SCOPED(process) *process = process_open(collector_cache(survey->collector), rank->pid, error);
            return process ? learn_ahead_for_process(process, trust, error) : NULL;
        }
    }
    g_set_error(error, MPIWHY_ERROR, ERROR_FAILED, "no rank of job %d has loaded MPI yet; try again later",
                survey->job->pid);
    return NULL;
}

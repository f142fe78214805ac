#include "report/text/running.h"

#include "diagnose/long_loops.h"
#include "diagnose/long_waits.h"
#include "report/first_error.h"
#include "report/format.h"
#include "report/json.h"
#include "report/resources.h"
#include "report/text/evidence_list.h"
#include "report/values.h"

static const char *fmt_duration(struct formatter *fmt, uint64_t nanoseconds)
{
    return fmt_take(fmt, format_duration(nanoseconds));
}

static void find_still_ranks(struct running_job *job, const struct diagnosis *diagnosis)
{
    g_autoptr(rankset) all = long_waits_find(diagnosis->state), explained = g_array_copy(job->looping);
    FOR_EACH (const struct finding, finding, diagnosis->findings) {
        rankset_append_all_unsorted(explained, finding->culprits);
        rankset_append_all_unsorted(explained, finding->directly_blocked);
        rankset_append_all_unsorted(explained, finding->waiting);
    }
    rankset_normalize(explained);
    rankset_add_difference(job->still, all, explained);
    job->first_still = long_waits_first(diagnosis->state, job->still);
    FOR_EACH_RANK (rank, job->first_still)
        job->still_ns = MIN(job->still_ns, long_wait_of(diagnosis->state, rank));
}

static void measure_loops(struct running_job *job, const struct snapshot *snapshot)
{
    FOR_EACH_RANK (rank, job->looping) {
        job->loop_ns = MIN(job->loop_ns, long_loop_of(snapshot, rank)->lasted_ns);
        job->longest_loop_ns = MAX(job->longest_loop_ns, long_loop_of(snapshot, rank)->longest_ns);
    }
}

static const char *fmt_still_clause(struct formatter *fmt, const struct running_job *job)
{
    const rankset *ranks = job->first_still;
    const struct rank_state *first = &fmt->state->ranks[rankset_first(ranks)];
    const char *who = fmt_ranks(fmt, ranks), *has = fmt_plural(ranks, "has", "have"),
               *time = fmt_duration(fmt, job->still_ns);
    const struct rank_error *error = long_wait_error(fmt->state, rankset_first(ranks));
    if (error && error->is_unsure && rankset_size(ranks) > 1)
        return fmt_printf(fmt, "one of %s %s", who, fmt_error(fmt, error));
    if (error)
        return fmt_printf(fmt, "rank %d %s", rankset_first(ranks), fmt_error(fmt, error));
    if (!rank_is_recorded(snapshot_rank(fmt->state->snapshot, rankset_first(ranks))))
        return fmt_printf(fmt, "%s %s in %s each time that mpiwhy looked, over %s", who,
                          fmt_plural(ranks, "was", "were"), fmt_calls(fmt, ranks), time);
    if (first->waits->len == 0)
        return fmt_printf(fmt, "%s %s been outside MPI for %s", who, has, time);
    bool polls = true;
    FOR_EACH_RANK (rank, ranks)
        FOR_EACH (const struct wait, wait, fmt->state->ranks[rank].waits)
            polls &= wait->mode == WAITS_BY_POLLING;
    return fmt_printf(fmt, "%s %s been %s %s for %s", who, has, polls ? "polling in vain with" : "waiting in",
                      fmt_calls(fmt, ranks), time);
}

static const char *fmt_headline(struct formatter *fmt, const struct running_job *job)
{
    const char *still = job->still->len > 0 ? fmt_still_clause(fmt, job) : NULL;
    if (job->looping->len > 0)
        return fmt_printf(fmt,
                          "%s %s stayed in one loop for %s, but never stayed in it for over %s before%s%s",
                          fmt_ranks(fmt, job->looping), fmt_plural(job->looping, "has", "have"),
                          fmt_duration(fmt, job->loop_ns), fmt_duration(fmt, job->longest_loop_ns),
                          still ? "; " : "", still ?: "");
    g_autoptr(rankset) progressed = rankset_new();
    for (int rank = 0; rank < fmt->state->size; rank++)
        if (snapshot_rank(fmt->state->snapshot, rank)->progressed)
            rankset_add(progressed, rank);
    if (still)
        return fmt_printf(fmt, "%s %s completing MPI calls, but %s", fmt_ranks(fmt, progressed),
                          fmt_plural(progressed, "is", "are"), still);
    return fmt_printf(fmt, "%s completed MPI operations in the %s that mpiwhy watched",
                      fmt_ranks(fmt, progressed), fmt_duration(fmt, fmt->state->snapshot->observed_ns));
}

static const char *fmt_help_for_still(struct formatter *fmt, const rankset *ranks)
{
    const char *resume = fmt_help_if_stopped(fmt, ranks);
    if (resume)
        return resume;
    struct outside_wait outside = outside_wait_among(fmt->state, ranks);
    if (outside.reason != REASON_MAY_BE_SLOW && fmt->state->ranks[outside.waiter.rank].waits->len == 0)
        return fmt_resource_help(fmt, &outside);
    FOR_EACH_DEP (dep, &fmt->state->ranks[rankset_first(ranks)]) {
        if (dep->kind == DEP_LOCK && dep->status == NOT_BLOCKED && dep->peer >= 0)
            return fmt_printf(fmt,
                              "this one-sided call may need rank %d's help, which MPI need not give while "
                              "that rank polls a window or computes; try calling MPI_Iprobe in its loop",
                              dep->peer);
        if (dep_is_blocked(dep) && dep->kind != DEP_UNKNOWN)
            return fmt_printf(fmt,
                              "if %s should not wait this long, look at what keeps %s from making the "
                              "matching call, such as a loop that cannot end",
                              fmt_ranks(fmt, ranks), fmt_ranks(fmt, dep->awaited));
    }
    return fmt_printf(fmt,
                      "if that is longer than you expect, look at what %s %s waiting for, and at what "
                      "should end the other ranks' loop",
                      fmt_ranks(fmt, ranks), fmt_plural(ranks, "is", "are"));
}

static const char *name_of_nan(const struct diagnosis *diagnosis)
{
    g_autoptr(GArray) values = values_select(diagnosis);
    FOR_EACH (const struct shown_value, value, values)
        if (value->is_not_finite &&
            value_is_nan(g_array_index(value->groups, struct value_group, 0).variable))
            return value->name;
    return NULL;
}

static const char *fmt_help(struct formatter *fmt, const struct running_job *job,
                            const struct diagnosis *diagnosis)
{
    if (job->still->len > 0 && long_wait_error(fmt->state, rankset_first(job->first_still)))
        return "fix that error, since the other ranks may be looping until this one does its part";
    const char *nan = name_of_nan(diagnosis);
    if (nan)
        return fmt_printf(fmt,
                          "`%s` is NaN, which fails any test such as `x < tolerance`; if a loop does not "
                          "end, find where the NaN comes from",
                          nan);
    if (job->looping->len > 0)
        return "unless this loop is meant to take longer now, check the condition that should end it";
    if (job->still->len == 0)
        return NULL;
    bool is_recorded = rank_is_recorded(snapshot_rank(fmt->state->snapshot, rankset_first(job->first_still)));
    return fmt_printf(fmt, "%s%s", fmt_help_for_still(fmt, job->first_still),
                      is_recorded ? ""
                                  : "; only `mpiwhy run -- ...` can tell one long call from many short ones");
}

/* The ranks that stand still get the rows of a finding that blames nobody, unless they have met an error. */
static GArray *list_rows(struct formatter *fmt, const struct running_job *job)
{
    g_autoptr(rankset) none = rankset_new(), rest = rankset_new();
    const struct finding no_fault = { CAUSE_INSIDE_MPI, .culprits = none, .directly_blocked = none,
                                      .waiting = none };
    const struct rank_error *error =
        job->still->len > 0 ? long_wait_error(fmt->state, rankset_first(job->first_still)) : NULL;
    struct finding erred = no_fault;
    erred.error = error;
    erred.culprits = job->first_still;
    struct evidence_list list = evidence_list_begin(fmt, error ? &erred : &no_fault);
    if (error)
        evidence_add_past(&list);
    rankset_add_difference(rest, job->still, job->first_still);
    evidence_add_present(&list, job->first_still);
    evidence_add_present(&list, rest);
    evidence_add_positions(&list, job->still);
    evidence_add_loops(&list, job->looping);
    return evidence_list_end(&list);
}

struct running_job *running_job_new(struct formatter *fmt, const struct diagnosis *diagnosis)
{
    if (diagnosis->verdict != VERDICT_RUNNING)
        return NULL;
    struct running_job *job = g_new(struct running_job, 1);
    *job = (struct running_job){ rankset_new(), .still_ns = UINT64_MAX,
                                 .looping = long_loops_find(fmt->state->snapshot), .loop_ns = UINT64_MAX };
    find_still_ranks(job, diagnosis);
    measure_loops(job, fmt->state->snapshot);
    job->headline = fmt_headline(fmt, job);
    bool has_news = diagnosis->findings->len == 0 || job->still->len > 0 || job->looping->len > 0;
    job->help = has_news ? fmt_help(fmt, job, diagnosis) : NULL;
    job->rows = has_news ? list_rows(fmt, job) : evidence_rows_new();
    return job;
}

void running_job_free(struct running_job *job)
{
    g_array_unref(job->still);
    g_array_unref(job->first_still);
    g_array_unref(job->looping);
    g_array_unref(job->rows);
    g_free(job);
}

void running_job_put_json(const struct running_job *job, json_t *body)
{
    if (job->still->len > 0)
        json_object_set_new(body, "standing_still",
                            json_pack("{sososf}", "ranks", json_ranks(job->still), "first",
                                      json_ranks(job->first_still), "seconds",
                                      (double)job->still_ns / SECONDS));
    if (job->looping->len > 0)
        json_object_set_new(body, "loop",
                            json_pack("{sosfsf}", "ranks", json_ranks(job->looping), "seconds",
                                      (double)job->loop_ns / SECONDS, "longest_seconds",
                                      (double)job->longest_loop_ns / SECONDS));
    if (job->help)
        json_object_set_new(body, "help", json_text(job->help));
}

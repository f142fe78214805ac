/* Ranks wait for one that is in no MPI call. */
#include "diagnose/cause_search.h"
#include "diagnose/threads.h"
#include "report/format.h"
#include "report/resources.h"

/* Returns the culprits whose wait has this text. */
static rankset *culprits_alike(struct formatter *fmt, const rankset *culprits, const char *text)
{
    rankset *alike = rankset_new();
    FOR_EACH_RANK (rank, culprits) {
        const struct thread *thread = threads_most_relevant(snapshot_rank(fmt->state->snapshot, rank));
        struct outside_wait wait = outside_wait_of_thread(fmt->state, (struct rank_thread){ rank, thread });
        if (wait.resource && g_str_equal(fmt_resource(fmt, &wait, false), text))
            rankset_add(alike, rank);
    }
    return alike;
}

/* ", waiting to read from standard input", or " (rank 2 is waiting ...)" if the culprits differ. */
static const char *what_they_wait_for(struct formatter *fmt, const rankset *culprits,
                                      const struct outside_wait *wait)
{
    if (!wait->resource || wait->resource->kind == RESOURCE_SLEEP)
        return "";
    g_autoptr(rankset) alike = culprits_alike(fmt, culprits, fmt_resource(fmt, wait, false));
    const char *text = fmt_resource(fmt, wait, rankset_size(alike) == 1);
    if (rankset_equal(alike, culprits))
        return fmt_printf(fmt, ", %s", text);
    return fmt_printf(fmt, " (%s %s %s)", fmt_ranks(fmt, alike), fmt_plural(alike, "is", "are"), text);
}

static struct explanation explain_wrappers(struct formatter *fmt, const struct finding *finding,
                                           const rankset *ranks)
{
    g_autofree char *name =
        g_path_get_basename(snapshot_rank(fmt->state->snapshot, rankset_first(ranks))->id.executable);
    return (struct explanation){
        fmt_printf(fmt, "%s %s no MPI program running, only a wrapper (%s), while %s", fmt_ranks(fmt, ranks),
                   fmt_plural(ranks, "has", "have"), name, fmt_waiters_clause(fmt, finding)),
        "the program has probably crashed, been killed or exited, which the wrapper hides from the launcher; "
        "look in the job's output for why. If a script starts the program with `exec`, the job ends with it",
    };
}

struct explanation explain_outside_mpi(struct formatter *fmt, const struct finding *finding)
{
    const rankset *culprits = finding->culprits;
    g_autoptr(rankset) wrappers = rankset_new();
    FOR_EACH_RANK (rank, culprits)
        if (outside_wait_lacks_program(fmt->state, finding, rank))
            rankset_add(wrappers, rank);
    if (wrappers->len > 0)
        return explain_wrappers(fmt, finding, wrappers);
    struct outside_wait wait = outside_wait_among(fmt->state, culprits);
    const struct location *location = rankset_size(culprits) == 1 && wait.waiter.thread
                                          ? stack_user_location(wait.waiter.thread->stack)
                                          : NULL;
    const char *resume = fmt_help_if_stopped(fmt, culprits),
               *condition = resume ? "stopped outside MPI" : "outside MPI";
    if (finding->cause == CAUSE_MAIN_THREAD_OUTSIDE)
        condition = fmt_printf(fmt, "%s on %s main thread", condition, fmt_plural(culprits, "its", "their"));
    if (finding->dep && finding->dep->kind == DEP_INIT)
        condition = "yet to call MPI_Init";
    const char *where = location ? fmt_printf(fmt, ", at %s", fmt_take(fmt, format_location(location))) : "";
    const char *rest = finding->dep ? fmt_printf(fmt, ", while %s", fmt_waiters_clause(fmt, finding))
                                    : ", and no MPI operation completes";
    return (struct explanation){
        fmt_printf(fmt, "%s %s %s%s%s%s", fmt_ranks(fmt, culprits), fmt_plural(culprits, "is", "are"),
                   condition, where, resume ? "" : what_they_wait_for(fmt, culprits, &wait), rest),
        resume ?: fmt_resource_help(fmt, &wait),
    };
}

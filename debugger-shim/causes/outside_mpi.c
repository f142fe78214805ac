/* Ranks wait for one that is in no MPI call. It may only be slow. */
#include "diagnose/cause_search.h"
#include "diagnose/threads.h"
#include "report/format.h"
#include "report/format_waits.h"

struct explanation explain_outside_mpi(struct formatter *fmt, const struct finding *finding)
{
    const rankset *culprits = finding->culprits;
    const struct thread *thread =
        threads_most_relevant(snapshot_rank(fmt->state->snapshot, rankset_first(culprits)));
    const struct location *location = rankset_size(culprits) == 1 ? stack_user_location(thread->stack) : NULL;
    const char *resume = fmt_help_if_stopped(fmt, culprits),
               *condition = resume ? "stopped outside MPI" : "outside MPI";
    if (finding->dep && finding->dep->kind == DEP_INIT)
        condition = "yet to call MPI_Init";
    const char *where = location ? fmt_printf(fmt, ", at %s", fmt_take(fmt, format_location(location))) : "";
    const char *rest = finding->dep ? fmt_printf(fmt, ", while %s", fmt_waiters_clause(fmt, finding))
                                    : ", and no MPI operation completes";
    return (struct explanation){
        fmt_printf(fmt, "%s %s %s%s%s", fmt_ranks(fmt, culprits), fmt_plural(culprits, "is", "are"),
                   condition, where, rest),
        resume
            ?: "it may only be slow, so run mpiwhy again later; if it stays there, look "
               "for an endless loop, or a lock, file or input that it waits for",
    };
}

/* Ranks wait for one that is in MPI_Finalize, or past it. */
#include "diagnose/cause_search.h"
#include "report/format_waits.h"

struct explanation explain_rank_finalized(struct formatter *fmt, const struct finding *finding)
{
    const rankset *waiting = finding->directly_blocked;
    const char *help = "look for an early return, or a loop that ends too soon; on an error, call MPI_Abort, "
                       "not MPI_Finalize";
    /* When most ranks have finished, the few that have not are as likely to be wrong. */
    if (waiting->len > 0 && rankset_size(waiting) < rankset_size(finding->culprits))
        help =
            fmt_printf(fmt,
                       "look for a call that only %s %s, under an `if` or in a longer loop, or for an early "
                       "return on the others",
                       fmt_ranks(fmt, waiting), fmt_plural(waiting, "makes", "make"));
    return (struct explanation){
        fmt_printf(fmt, "%s %s called MPI_Finalize, but %s", fmt_ranks(fmt, finding->culprits),
                   fmt_plural(finding->culprits, "has", "have"), fmt_waiters_clause(fmt, finding)),
        help,
    };
}

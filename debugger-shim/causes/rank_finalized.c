/* Ranks wait for one that is in MPI_Finalize, or past it. */
#include "diagnose/cause_search.h"
#include "report/format_waits.h"

struct explanation explain_rank_finalized(struct formatter *fmt, const struct finding *finding)
{
    return (struct explanation){
        fmt_printf(fmt, "%s %s called MPI_Finalize, but %s", fmt_ranks(fmt, finding->culprits),
                   fmt_plural(finding->culprits, "has", "have"), fmt_waiters_clause(fmt, finding)),
        "look for an early return, or a loop that ends too soon; on an error, call MPI_Abort, not "
        "MPI_Finalize",
    };
}

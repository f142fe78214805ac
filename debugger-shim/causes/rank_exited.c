/* Ranks wait for one whose process has ended. */
#include "diagnose/cause_search.h"
#include "report/format_waits.h"

struct explanation explain_rank_exited(struct formatter *fmt, const struct finding *finding)
{
    bool may_be_late =
        snapshot_rank(fmt->state->snapshot, rankset_first(finding->culprits))->presence == RANK_GONE_OR_LATE;
    const char *rest = finding->dep ? fmt_waiters_clause(fmt, finding) : "the others wait in MPI_Finalize";
    return (struct explanation){
        fmt_printf(fmt, "%s %s exited%s, but %s", fmt_ranks(fmt, finding->culprits),
                   fmt_plural(finding->culprits, "has", "have"), may_be_late ? " or not started" : "", rest),
        "look in the job's output for why it ended; a rank that must give up should call MPI_Abort, which "
        "ends them all",
    };
}

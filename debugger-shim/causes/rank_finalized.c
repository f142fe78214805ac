/* Ranks wait for one that is in MPI_Finalize, or past it. */
#include "diagnose/cause_search.h"
#include "report/format_waits.h"

/* When most ranks have finished, the few that have not are as likely to be wrong. */
void find_rank_finalized(struct cause_search *search)
{
    guint earlier = search->findings->len;
    search_blame_awaited(search);
    if (search->findings->len == earlier)
        return;
    struct finding *finding = &g_array_index(search->findings, struct finding, earlier);
    if (finding->dep->kind == DEP_COLLECTIVE &&
        rankset_size(finding->directly_blocked) <= rankset_size(finding->culprits))
        finding->blame = BLAME_NOBODY;
}

struct explanation explain_rank_finalized(struct formatter *fmt, const struct finding *finding)
{
    const rankset *waiting = finding->directly_blocked, *finalized = finding->culprits;
    const char *has_finalized = fmt_plural(finalized, "has", "have");
    const char *help = "look for an early return, or a loop that ends too soon; on an error, call MPI_Abort, "
                       "not MPI_Finalize";
    if (waiting->len > 0 &&
        (finding->blame == BLAME_NOBODY || rankset_size(waiting) < rankset_size(finalized)))
        help = fmt_printf(
            fmt,
            "either side may be wrong. Look for a call that only %s %s, under an `if` or in a longer "
            "loop, or for an early return on %s",
            fmt_ranks(fmt, waiting), fmt_plural(waiting, "makes", "make"), fmt_ranks(fmt, finalized));
    else if (finding->dep->kind == DEP_RECEIVE)
        help = fmt_printf(fmt, "%s. A send that was skipped in any earlier step also shows only now", help);
    const struct collective *collective = finding->blame == BLAME_NOBODY ? finding->dep->collective : NULL;
    if (collective && collective->seq > 0 && rankset_overlaps(collective->absent, finalized))
        return (struct explanation){
            fmt_printf(fmt,
                       "%s %s made more collective calls than %s, and %s in %s; %s %s called MPI_Finalize",
                       fmt_ranks(fmt, waiting), fmt_plural(waiting, "has", "have"), fmt_ranks(fmt, finalized),
                       fmt_plural(waiting, "waits", "wait"), fmt_calls(fmt, waiting),
                       fmt_ranks(fmt, finalized), has_finalized),
            help,
        };
    return (struct explanation){
        fmt_printf(fmt, "%s %s called MPI_Finalize, but %s", fmt_ranks(fmt, finalized), has_finalized,
                   fmt_waiters_clause(fmt, finding)),
        help,
    };
}

/* A one-sided call waits for a window lock that another rank holds, or for the other end of an epoch. */
#include "diagnose/cause_search.h"
#include "report/format_waits.h"
#include "snapshot/call_kinds.h"

void find_rma_lock(struct cause_search *search)
{
    search_blame_partners(search, DEP_LOCK);
}

struct explanation explain_rma_lock(struct formatter *fmt, const struct finding *finding)
{
    const struct dependency *dep = finding->dep;
    return (struct explanation){
        fmt_printf(fmt, "rank %d waits to lock the window of %s, but %s %s that lock while in %s", dep->rank,
                   dep->peer == RECORD_ANY ? "every rank" : fmt_peer(fmt, dep->peer),
                   fmt_ranks(fmt, dep->awaited), fmt_plural(dep->awaited, "holds", "hold"),
                   fmt_calls(fmt, dep->awaited)),
        "call MPI_Win_unlock before any call that waits for another rank",
    };
}

void find_rma_epoch(struct cause_search *search)
{
    search_blame_partners(search, DEP_EPOCH);
}

struct explanation explain_rma_epoch(struct formatter *fmt, const struct finding *finding)
{
    const struct dependency *dep = finding->dep;
    return (struct explanation){
        fmt_printf(fmt, "rank %d waits for %s to call %s, but %s in %s", dep->rank,
                   fmt_ranks(fmt, dep->awaited),
                   call_info_of(dep->call)->opens_exposure_epoch ? "MPI_Win_complete" : "MPI_Win_post",
                   fmt_plural(dep->awaited, "that rank is", "those ranks are"), fmt_calls(fmt, dep->awaited)),
        "each rank in the group of an MPI_Win_start must call MPI_Win_post, and each in the group of a "
        "post must start and complete",
    };
}

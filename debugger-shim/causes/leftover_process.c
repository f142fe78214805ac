/* All ranks have ended, and the launcher waits for a process that one of them has started. */
#include "diagnose/cause_search.h"
#include "report/environment.h"

void find_leftover_of_rank(struct cause_search *search)
{
    g_autoptr(rankset) parents = rankset_new();
    FOR_EACH (const struct leftover, leftover, search->state->snapshot->leftovers)
        if (leftover->rank >= 0)
            rankset_append_unsorted(parents, leftover->rank);
    rankset_normalize(parents);
    if (parents->len > 0 && search->best->cause == CAUSE_RANK_EXITED)
        search_blame_ranks(search, parents);
}

void find_leftover_of_job(struct cause_search *search)
{
    const GArray *leftovers = search->state->snapshot->leftovers;
    if (leftovers && leftovers->len > 0 && search->best->cause == CAUSE_RANK_EXITED)
        search_blame_ranks(search, search->root);
}

struct explanation explain_leftover(struct formatter *fmt, G_GNUC_UNUSED const struct finding *finding)
{
    const GArray *leftovers = fmt->state->snapshot->leftovers;
    const struct leftover *first = &g_array_index(leftovers, struct leftover, 0);
    return (struct explanation){
        fmt_printf(fmt, "all ranks have ended, but %s waits for %s, which %s started%s", fmt_launcher(fmt),
                   fmt_leftover(fmt, first), first->rank < 0 ? "one of them" : fmt_peer(fmt, first->rank),
                   leftovers->len > 1 ? fmt_printf(fmt, ", and for %u more process%s", leftovers->len - 1,
                                                   leftovers->len > 2 ? "es" : "")
                                      : ""),
        fmt_printf(fmt,
                   "the job ends when %s. Have the rank end its child before it exits, or redirect the "
                   "child's output and close all of its other descriptors",
                   leftovers->len > 1 ? "those processes do"
                                      : fmt_printf(fmt, "that process does, so `kill %d`%s%s ends it",
                                                   first->pid, first->host ? " on " : "", first->host ?: "")),
    };
}

/* Ranks wait for each other, and no more exact cause fits. */
#include "diagnose/cause_search.h"
#include "report/format_waits.h"
#include "snapshot/call_kinds.h"

void find_wait_cycle(struct cause_search *search)
{
    FOR_EACH_RANK (rank, search->root) {
        FOR_EACH_DEP (dep, &search->state->ranks[rank]) {
            if (dep_is_blocked(dep) && rankset_overlaps(dep->awaited, search->root)) {
                search_blame_root(search, dep);
                return;
            }
        }
    }
}

/* A rank in MPI_Wait or MPI_Sendrecv may have started both halves of its exchange already. */
static bool waits_in_one_half(const struct wait_state *state, const rankset *cycle)
{
    FOR_EACH_RANK (rank, cycle) {
        FOR_EACH (const struct wait, wait, state->ranks[rank].waits) {
            enum call_kind kind = call_kind_of(wait->call);
            if (kind != CALL_SEND && kind != CALL_RECEIVE && kind != CALL_PROBE)
                return false;
        }
    }
    return true;
}

static const char *cycle_help(const struct wait_state *state, const rankset *cycle)
{
    unsigned kinds = 0, contexts = 0;
    FOR_EACH_RANK (rank, cycle) {
        FOR_EACH_DEP (dep, &state->ranks[rank]) {
            kinds |= dep_is_blocked(dep) ? 1U << dep->kind : 0;
            contexts |= dep_is_blocked(dep) && dep->context ? 1U << dep->context->kind : 0;
        }
    }
    if (contexts == 1U << CONTEXT_MEETING)
        return "ranks that make a communicator together must give the same tag and group, and name each "
               "other as leaders";
    if (kinds == 1U << DEP_COLLECTIVE && (contexts & ~(1U << CONTEXT_COMMUNICATOR)))
        return "they are in different collectives; every member must start each one, and all in the same "
               "order";
    if (kinds == 1U << DEP_SEND)
        return waits_in_one_half(state, cycle)
                   ? "a send may wait until it is received, and a large one does; post an MPI_Irecv first, "
                     "or use MPI_Sendrecv"
                   : "each waits for a send that the next has not received; look for a receive that one of "
                     "them skipped, or posts only after this wait";
    if (kinds == 1U << DEP_RECEIVE)
        return waits_in_one_half(state, cycle)
                   ? "each receives before it sends; let one of them send first, or use MPI_Sendrecv. If "
                     "they do take turns, one of them skipped a send"
                   : "each waits for a message that the next has not sent; look for a send that one of them "
                     "skipped, or starts only after this wait";
    if (kinds == 1U << DEP_COLLECTIVE)
        return "they are in collectives on different communicators; all ranks must make such calls in the "
               "same order";
    return "each waits for a call that the next would make only later; change their order, or make one of "
           "them nonblocking";
}

struct explanation explain_wait_cycle(struct formatter *fmt, const struct finding *finding)
{
    const rankset *cycle = finding->culprits;
    return (struct explanation){
        fmt_printf(fmt, "%s %s in %s", fmt_ranks(fmt, cycle),
                   fmt_plural(cycle, "waits for itself", "wait for each other"), fmt_calls(fmt, cycle)),
        cycle_help(fmt->state, cycle),
    };
}

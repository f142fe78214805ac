/* The causes that lie in how several ranks meet: collectives, windows and cycles. */
#include "report/text/explain_causes.h"

#include <inttypes.h>

struct explanation explain_collective_mismatch(struct formatter *fmt, const struct finding *finding)
{
    const struct collective_instance *collective = finding->collective;
    const struct call_group *first = &g_array_index(collective->call_groups, struct call_group, 0),
                            *odd = first, *usual = first + 1;
    for (guint i = 0; i < collective->call_groups->len; i++)
        if (!rankset_has(finding->culprits, rankset_first(first[i].ranks)))
            usual = &first[i];
    odd += usual == first;
    const char *step = collective->seq ? fmt_printf(fmt, ", as collective #%" PRIu64 " on %s",
                                                    collective->seq, fmt_comm_of_dep(fmt, finding->dep))
                                       : "";
    const char *help =
        "all ranks must give a collective the same root, the same operation and the same amount of data";
    if (g_strcmp0(odd->step.call, usual->step.call) != 0)
        help = "all ranks must call the same collectives in the same order; look for a branch that only some "
               "take";
    else if (finding->dep->context && finding->dep->context->remote_size > 0)
        help = "on an intercommunicator the root passes MPI_ROOT, the rest of its side MPI_PROC_NULL, and "
               "the other side the root's rank";
    return (struct explanation){
        fmt_printf(fmt, "%s called %s, but %s called %s%s", fmt_ranks(fmt, odd->ranks),
                   fmt_call_group(fmt, collective, odd), fmt_ranks(fmt, usual->ranks),
                   fmt_call_group(fmt, collective, usual), step),
        help,
    };
}

struct explanation explain_collective_missing(struct formatter *fmt, const struct finding *finding)
{
    const rankset *absent = finding->culprits, *inside = finding->collective->inside;
    const char *headline = fmt_printf(fmt, "%s never entered %s, where %s %s; %s in %s instead",
                                      fmt_ranks(fmt, absent), fmt_collective(fmt, finding->dep),
                                      fmt_ranks(fmt, inside), fmt_plural(inside, "waits", "wait"),
                                      fmt_plural(absent, "it is", "they are"), fmt_calls(fmt, absent));
    if (finding->skipped_in_loop)
        return (struct explanation){
            headline,
            fmt_printf(fmt,
                       "%s made this call the time before, and skipped it now; every member must make it",
                       fmt_ranks(fmt, absent))
        };
    return (struct explanation){
        headline, fmt_printf(fmt,
                             "every member must make this call, even with no data; either %s "
                             "skipped it, or the others skipped what %s for",
                             fmt_ranks(fmt, absent), fmt_plural(absent, "it waits", "they wait"))
    };
}

struct explanation explain_rma_sync(struct formatter *fmt, const struct finding *finding)
{
    const struct dependency *dep = finding->dep;
    if (dep->kind == DEP_LOCK)
        return (struct explanation){
            fmt_printf(fmt, "rank %d waits to lock the window of %s, but %s %s that lock while in %s",
                       dep->rank, dep->peer == RECORD_ANY ? "every rank" : fmt_peer(fmt, dep->peer),
                       fmt_ranks(fmt, dep->awaited), fmt_plural(dep->awaited, "holds", "hold"),
                       fmt_calls(fmt, dep->awaited)),
            "call MPI_Win_unlock before any call that waits for another rank",
        };
    if (dep->kind == DEP_EPOCH)
        return (struct explanation){
            fmt_printf(fmt, "rank %d waits for %s to call %s, but it is in %s", dep->rank,
                       fmt_ranks(fmt, dep->awaited),
                       g_strcmp0(dep->call, "MPI_Win_post") == 0 ? "MPI_Win_complete" : "MPI_Win_post",
                       fmt_calls(fmt, dep->awaited)),
            "each rank in the group of an MPI_Win_start must call MPI_Win_post, and each in the group of a "
            "post must start and complete",
        };
    return explain_collective_missing(fmt, finding);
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
        return "a send may wait until it is received, and a large one does; post an MPI_Irecv first, or use "
               "MPI_Sendrecv";
    if (kinds == 1U << DEP_RECEIVE)
        return "each receives before it sends; let one of them send first, or use MPI_Sendrecv";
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

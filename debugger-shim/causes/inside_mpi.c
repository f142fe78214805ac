/* Ranks stay in an MPI call although no partner is missing. This is the cause of last resort. */
#include "diagnose/cause_search.h"
#include "report/format_waits.h"
#include "snapshot/call_kinds.h"

void find_inside_mpi(struct cause_search *search)
{
    search_blame_root(search, NULL);
}

/* The rank's send that a matching probe has taken, so that only MPI_Mrecv lets it end. NULL for none. */
static const struct dependency *probed_send(const struct wait_state *state, int rank)
{
    FOR_EACH_DEP (dep, &state->ranks[rank]) {
        bool is_probed = false;
        if (dep->kind == DEP_SEND && dep->peer >= 0)
            FOR_EACH (const struct record_past_call, past,
                      snapshot_rank(state->snapshot, dep->peer)->queues.record[RECORD_PAST_CALLS])
                if (call_info_of(past->call)->traits & (TAKES_MESSAGE | MATCHED_RECEIVE))
                    is_probed = past->kind == OPERATION_PROBE;
        if (is_probed)
            return dep;
    }
    return NULL;
}

struct explanation explain_inside_mpi(struct formatter *fmt, const struct finding *finding)
{
    const rankset *stuck = finding->culprits;
    const char *subject = fmt_printf(fmt, "%s %s", fmt_ranks(fmt, stuck), fmt_plural(stuck, "is", "are"));
    const char *resume = fmt_help_if_stopped(fmt, stuck);
    if (resume)
        return (struct explanation){ fmt_printf(fmt, "%s stopped in %s", subject, fmt_calls(fmt, stuck)),
                                     resume };
    const struct dependency *probed = probed_send(fmt->state, rankset_first(stuck));
    if (probed)
        return (struct explanation){
            fmt_printf(fmt, "rank %d is still in %s, although rank %d has matched the message with a probe",
                       probed->rank, probed->call, probed->peer),
            "a message that MPI_Mprobe or MPI_Improbe has matched must be received with MPI_Mrecv",
        };
    if (!rank_is_recorded(snapshot_rank(fmt->state->snapshot, rankset_first(stuck))))
        return (struct explanation){
            fmt_printf(fmt, "%s still in %s, and no partner seems to be missing", subject,
                       fmt_calls(fmt, stuck)),
            "check that all give the same root and sizes, which `mpiwhy run` can show; if they do, suspect "
            "the MPI library or the network",
        };
    return (struct explanation){
        fmt_printf(fmt, "%s still in %s, although no partner is missing", subject, fmt_calls(fmt, stuck)),
        "a large transfer or a slow disk may only need time; otherwise suspect the MPI library or the "
        "network",
    };
}

/* All ranks are in MPI_Finalize, which may wait for a message that was sent and never received. */
#include "diagnose/cause_search.h"
#include "report/format_waits.h"

void find_unreceived_at_finalize(struct cause_search *search)
{
    FOR_EACH_RANK (rank, search->root) {
        const GPtrArray *outgoing = search->state->ranks[rank].outgoing;
        if (outgoing) {
            struct finding *finding = search_add_finding(search, NULL);
            finding->message = outgoing->pdata[0];
            rankset_add(finding->culprits, finding->message->to);
            rankset_add_all(finding->directly_blocked, search->root);
            return;
        }
    }
}

struct explanation explain_unreceived_at_finalize(struct formatter *fmt, const struct finding *finding)
{
    const struct envelope *message = finding->message;
    return (struct explanation){
        fmt_printf(fmt, "rank %d sent tag %d to rank %d, but %s went on to %s without receiving it",
                   message->from, message->tag, message->to, fmt_ranks(fmt, finding->culprits),
                   fmt_calls(fmt, finding->culprits)),
        "every message must be received before MPI_Finalize, which may wait for it",
    };
}

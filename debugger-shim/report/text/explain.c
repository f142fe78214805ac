#include "report/text/explain_causes.h"

struct explanation explain_finding(struct formatter *fmt, const struct finding *finding)
{
    switch (finding->cause) {
    case CAUSE_TAG_MISMATCH:
        return explain_tag_mismatch(fmt, finding);
    case CAUSE_COMM_MISMATCH:
        return explain_comm_mismatch(fmt, finding);
    case CAUSE_RANK_EXITED:
        return explain_rank_exited(fmt, finding);
    case CAUSE_RANK_FINALIZED:
        return explain_rank_finalized(fmt, finding);
    case CAUSE_COLLECTIVE_MISMATCH:
        return explain_collective_mismatch(fmt, finding);
    case CAUSE_RMA_SYNC:
        return explain_rma_sync(fmt, finding);
    case CAUSE_PEER_MISMATCH:
        return explain_peer_mismatch(fmt, finding);
    case CAUSE_COLLECTIVE_MISSING:
        return explain_collective_missing(fmt, finding);
    case CAUSE_NO_MATCHING_SEND:
        return explain_no_matching_send(fmt, finding);
    case CAUSE_NO_MATCHING_RECEIVE:
        return explain_no_matching_receive(fmt, finding);
    case CAUSE_WAIT_CYCLE:
        return explain_wait_cycle(fmt, finding);
    case CAUSE_OUTSIDE_MPI:
        return explain_outside_mpi(fmt, finding);
    case CAUSE_INSIDE_MPI:
        return explain_inside_mpi(fmt, finding);
    case CAUSE_UNREADABLE:
        return explain_unreadable(fmt, finding);
    }
    g_assert_not_reached();
}

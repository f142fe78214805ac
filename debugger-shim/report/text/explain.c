#include "report/text/explain_causes.h"

struct story story_of(struct teller *teller, const struct finding *finding)
{
    switch (finding->cause) {
    case CAUSE_TAG_MISMATCH:
        return tell_tag_mismatch(teller, finding);
    case CAUSE_COMM_MISMATCH:
        return tell_comm_mismatch(teller, finding);
    case CAUSE_RANK_EXITED:
        return tell_rank_exited(teller, finding);
    case CAUSE_RANK_FINALIZED:
        return tell_rank_finalized(teller, finding);
    case CAUSE_COLLECTIVE_MISMATCH:
        return tell_collective_mismatch(teller, finding);
    case CAUSE_RMA_SYNC:
        return tell_rma_sync(teller, finding);
    case CAUSE_PEER_MISMATCH:
        return tell_peer_mismatch(teller, finding);
    case CAUSE_COLLECTIVE_MISSING:
        return tell_collective_missing(teller, finding);
    case CAUSE_NO_MATCHING_SEND:
        return tell_no_matching_send(teller, finding);
    case CAUSE_NO_MATCHING_RECEIVE:
        return tell_no_matching_receive(teller, finding);
    case CAUSE_WAIT_CYCLE:
        return tell_wait_cycle(teller, finding);
    case CAUSE_OUTSIDE_MPI:
        return tell_outside_mpi(teller, finding);
    case CAUSE_INSIDE_MPI:
        return tell_inside_mpi(teller, finding);
    case CAUSE_UNREADABLE:
        return tell_unreadable(teller, finding);
    }
    g_assert_not_reached();
}

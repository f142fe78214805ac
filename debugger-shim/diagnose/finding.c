#include "diagnose/finding.h"

const char *cause_name(enum cause cause)
{
    static const char *const names[] = {
        [CAUSE_TAG_MISMATCH] = "tag-mismatch",
        [CAUSE_COMM_MISMATCH] = "comm-mismatch",
        [CAUSE_RANK_EXITED] = "rank-exited",
        [CAUSE_RANK_FINALIZED] = "rank-finalized",
        [CAUSE_COLLECTIVE_MISMATCH] = "collective-mismatch",
        [CAUSE_RMA_SYNC] = "rma-sync",
        [CAUSE_PEER_MISMATCH] = "peer-mismatch",
        [CAUSE_COLLECTIVE_MISSING] = "collective-missing",
        [CAUSE_NO_MATCHING_SEND] = "no-matching-send",
        [CAUSE_NO_MATCHING_RECEIVE] = "no-matching-receive",
        [CAUSE_WAIT_CYCLE] = "wait-cycle",
        [CAUSE_OUTSIDE_MPI] = "outside-mpi",
        [CAUSE_INSIDE_MPI] = "inside-mpi",
        [CAUSE_UNREADABLE] = "unreadable",
    };
    return names[cause];
}

struct finding *findings_add(GArray *findings, enum cause cause, const struct dependency *dep)
{
    struct finding finding = { cause, false, rankset_new(), rankset_new(), rankset_new(), .dep = dep };
    g_array_append_val(findings, finding);
    return &g_array_index(findings, struct finding, findings->len - 1);
}

void finding_clear(void *finding)
{
    const struct finding *cleared = finding;
    g_array_unref(cleared->culprits);
    g_array_unref(cleared->directly_blocked);
    g_array_unref(cleared->waiting);
}

/* One fault: its cause, who is to blame, and whom it holds up. */
#pragma once

#include "diagnose/collectives.h"

/* Among findings that are equally sure, the earlier cause is reported first. */
enum cause {
    CAUSE_TAG_MISMATCH,
    CAUSE_COMM_MISMATCH,
    CAUSE_RANK_EXITED,
    CAUSE_RANK_FINALIZED,
    CAUSE_COLLECTIVE_MISMATCH,
    CAUSE_RMA_SYNC,
    CAUSE_PEER_MISMATCH,
    CAUSE_COLLECTIVE_MISSING,
    CAUSE_NO_MATCHING_SEND,
    CAUSE_NO_MATCHING_RECEIVE,
    CAUSE_WAIT_CYCLE,
    CAUSE_OUTSIDE_MPI,
    CAUSE_INSIDE_MPI,
    CAUSE_UNREADABLE,
};

struct finding {
    enum cause cause;
    bool proven;
    rankset *culprits;
    rankset *directly_blocked; /* the ranks that the fault holds up directly */
    rankset *waiting; /* all that it holds up, but for the culprits and those of an earlier finding */

    /* One instance of the fault, to tell it by. Each may be NULL. */
    const struct dependency *dep;
    const struct envelope *message;
    const struct collective_instance *collective;
    bool skipped_in_loop; /* a culprit's recent calls show that it left out what it did the time before */
    bool probed; /* the culprits keep finding a message with a probe, and do not receive it */
};

/* Valid until the next finding is added. */
struct finding *findings_add(GArray *findings, enum cause cause, const struct dependency *dep);

void finding_clear(void *finding);

const char *cause_name(enum cause cause);

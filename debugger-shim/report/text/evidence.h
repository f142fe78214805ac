/* The lines under a headline: who is where, with ranks that are alike on one line. */
#pragma once

#include "report/format_waits.h"

enum evidence_kind {
    IS_BLOCKED,
    IS_POLLING,
    IS_OUTSIDE,
    IS_FINALIZING,
    IS_GONE,
    IS_UNREAD,
    IS_STUCK,
    HOLDS,
    CALLED,
    IS_WAITING,
    WAS_MADE,
    WAS_EARLIER
};

struct evidence {
    enum evidence_kind kind;
    rankset *ranks;
    int receiver; /* of a stuck message */
    const char *what;
    const struct location *location; /* may be NULL */
};

/* Of struct evidence, in the order to show: the fault first, then those who merely wait, then its history. */
GArray *evidence_of(struct teller *teller, const struct finding *finding);

/* The same, but past the first few lines of a kind, one line stands for the rest. */
GArray *evidence_in_brief(struct teller *teller, const struct finding *finding);

const char *evidence_label(enum evidence_kind kind);

/* "rank 3", "0,2-7", or "0 -> 1" for a message. */
char *evidence_who(const struct evidence *line);

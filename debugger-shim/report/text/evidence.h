/* The lines under a finding's headline, which say who is where. Ranks that are alike share a line. */
#pragma once

#include "report/format_waits.h"

/* In the order of the report: the fault, then the ranks that merely wait, then what happened earlier. */
enum evidence_kind {
    EVIDENCE_BLOCKED,
    EVIDENCE_POLLING,
    EVIDENCE_OUTSIDE,
    EVIDENCE_FINALIZING,
    EVIDENCE_GONE,
    EVIDENCE_UNREAD,
    EVIDENCE_UNRECEIVED,
    EVIDENCE_HOLDS_LOCK,
    EVIDENCE_CALLED,
    EVIDENCE_WAITING,
    EVIDENCE_CREATED,
    EVIDENCE_EARLIER
};

struct evidence {
    enum evidence_kind kind;
    rankset *ranks;
    int receiver; /* for EVIDENCE_UNRECEIVED */
    const char *what;
    const struct location *location; /* may be NULL */
};

/* Returns a GArray of struct evidence, sorted by kind. */
GArray *evidence_all(struct formatter *fmt, const struct finding *finding);

/* The same, but past the first few lines of a kind, one line stands for the rest. */
GArray *evidence_brief(struct formatter *fmt, const struct finding *finding);

const char *evidence_label(enum evidence_kind kind);

/* "rank 3", "0,2-7", or "0 -> 1" for a message. */
char *evidence_who(const struct evidence *line);

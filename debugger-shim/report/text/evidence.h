/* The rows under a finding's headline, which say who is where. Ranks that are alike share a row. */
#pragma once

#include "report/format_waits.h"

/* In the order of the JSON: the fault, then the ranks that merely wait, then what happened earlier. */
enum evidence_kind {
    EVIDENCE_ERROR,
    EVIDENCE_CONNECTION,
    EVIDENCE_SINGLETON,
    EVIDENCE_LEFTOVER,
    EVIDENCE_OUT_OF_STEP,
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

/* A row reads as a sentence: "ranks 0,2" "wait" "for rank 1 in" "MPI_Barrier". */
struct evidence {
    enum evidence_kind kind;
    rankset *ranks;
    bool is_culprit; /* the row shows what the culprits did wrong */
    bool is_likely; /* that they are the culprits is only the likelier reading */
    struct verb {
        const char *for_one, *for_many;
    } verb;
    const char *link; /* the words between the verb and `what`; may be NULL */
    const char *what;
    const struct location *location; /* may be NULL */
    const struct call_path *path; /* NULL unless the location is in the user's code */
    const char *remark; /* about the path; may be NULL */
    bool is_of_collectives; /* for EVIDENCE_EARLIER: the rank's other calls are not listed */
    int receiver; /* for EVIDENCE_UNRECEIVED */
};

/* Returns a GArray of struct evidence, sorted by kind. */
GArray *evidence_all(struct formatter *fmt, const struct finding *finding);

/* Returns the rows for a reader: the culprits come first, and past `most` rows of a kind, one stands for the
 * rest. It leaves out the rows that would tell a reader nothing new. */
GArray *evidence_shorten(const GArray *rows, int most);

/* Does both, with a limit that suits a page. */
GArray *evidence_brief(struct formatter *fmt, const struct finding *finding);

/* The value of `kind` in the JSON. */
const char *evidence_label(enum evidence_kind kind);

/* What a row of the culprits calls them: "the cause". */
const char *evidence_cause_mark(const struct evidence *row);

/* "rank 1 (the cause)", and "waits for rank 0 in MPI_Barrier". The sentence is both together. */
const char *evidence_subject(struct formatter *fmt, const struct evidence *row);
const char *evidence_predicate(struct formatter *fmt, const struct evidence *row);
const char *evidence_sentence(struct formatter *fmt, const struct evidence *row);

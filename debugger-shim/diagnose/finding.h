/* A finding is one fault in a job: its cause, who is to blame, and whom it blocks. */
#pragma once

#include "diagnose/collectives.h"

enum cause {
#define CAUSE(id, ...) CAUSE_##id,
#include "causes/causes.def"
#undef CAUSE
    CAUSE_COUNT
};

/* How sure it is that the mistake is the culprits'. */
enum blame {
    BLAME_CERTAIN,
    BLAME_LIKELY, /* it may also be that of the other side */
    BLAME_NOBODY, /* they are only where the search ended, so no row marks them as the cause */
};

/* A call that is part of the fault, and that the ranks may have left. */
struct cited_call {
    rankset *ranks;
    char *what; /* it follows "called" */
    uint64_t site;
    const struct stack *path; /* NULL when only the site is known */
};

struct finding {
    enum cause cause;
    bool proven;
    rankset *culprits;
    rankset *directly_blocked;
    rankset *waiting; /* all whom it blocks, even indirectly, except culprits and earlier findings' ranks */

    /* One example of the fault, for the report. Each may be NULL. */
    const struct dependency *dep;
    const struct envelope *message;
    const struct collective *collective;
    const struct rank_error *error; /* what the first culprit met before the hang */
    const struct out_of_step *out_of_step;
    enum blame blame; /* the cause's traits give it, unless its rule knows better */
    GArray *calls; /* of struct cited_call; if set, these are the fault, and not the culprits' waits */
    bool skipped_in_loop; /* the culprit made the missing call in the previous iteration */
};

/* What the ranks of a root of the wait-for graph are doing. They all do the same. */
enum root_kind {
    IF_WAITING = 1 << ACTIVITY_WAITING,
    IF_OUTSIDE_MPI = 1 << ACTIVITY_OUTSIDE_MPI,
    IF_FINALIZING = 1 << ACTIVITY_FINALIZING,
    IF_GONE = 1 << ACTIVITY_GONE,
    IF_UNREAD = 1 << ACTIVITY_UNREAD,
    IF_ALL_IN_FINALIZE = 1 << ACTIVITY_COUNT, /* nobody waits for anybody; the whole job is the root */
    IF_WHOLE_JOB = 2 << ACTIVITY_COUNT, /* whatever the ranks do, once the other rules have a finding */
};

enum cause_trait {
    ALWAYS_TRIED = 1 << 0, /* even after an earlier finding, which may not explain every rank */
    CULPRIT_HAS_LEFT = 1 << 1, /* it has exited or finalized */
    NEVER_A_CYCLE = 1 << 2, /* so the drawn graph marks none among its ranks */
    BLAMES_CURRENT_CALL = 1 << 3, /* although the finding has a message, the fault is not in sending it */
    SHOWS_COMM = 1 << 4, /* the evidence names the message's communicator */
    SHOWS_LOCKS = 1 << 5, /* the evidence lists the window locks that are in the way */
    SHOWS_CALL_GROUPS = 1 << 6, /* the evidence lists what each member of the collective called */
    BLAMES_NOBODY = 1 << 7, /* see enum blame for these two */
    BLAMES_LIKELIER_SIDE = 1 << 8,
};

struct explanation {
    const char *headline; /* it must make sense alone, and name both sides */
    const char *help; /* what a newcomer to MPI can do about it */
};

struct cause_search;
struct formatter;
typedef void cause_rule(struct cause_search *search);
typedef struct explanation cause_explainer(struct formatter *fmt, const struct finding *finding);

#define CAUSE(id, name, priority, roots, rule, explain, traits) \
    cause_rule rule; \
    cause_explainer explain;
#include "causes/causes.def"
#undef CAUSE

/* One line of causes.def. */
extern const struct cause_spec {
    const char *name;
    int priority;
    unsigned roots;
    cause_rule *rule;
    cause_explainer *explain;
    unsigned traits;
} cause_specs[CAUSE_COUNT];

static inline const char *cause_name(enum cause cause)
{
    return cause_specs[cause].name;
}

static inline bool cause_has(enum cause cause, enum cause_trait trait)
{
    return cause_specs[cause].traits & trait;
}

/* Gives the cause's own wording, or that of report/first_error.c if an error came first. */
cause_explainer explain_finding;

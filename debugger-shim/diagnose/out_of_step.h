/* Ranks are out of step once some have made collective calls that the others have not, and MPI has gone on to
 * pair calls that do not belong together. This finds where that began. It never changes the verdict. */
#pragma once

#include "diagnose/wait_state.h"

struct step_side {
    rankset *ranks; /* without those that have not come that far */
    const struct location *line; /* of the first path: the user's innermost that is not in a wrapper */
    const char *wrapper; /* the function that this line calls; NULL if it calls MPI or a library */
    GArray *paths; /* of struct step_path: what they called there */
};

struct step_path {
    rankset *ranks;
    const struct stack *path;
};

static inline const struct stack *step_side_path(const struct step_side *side)
{
    return g_array_index(side->paths, struct step_path, 0).path;
}

enum step_fault {
    STEP_CALLS_DIFFER, /* it is not known which side has made more calls */
    STEP_EXTRA_CALL, /* the first side made a call that the second did not */
    STEP_SKIPPED_CALL, /* the same, but the second side is to blame */
};

struct out_of_step {
    int rank; /* a member, and its row for the context */
    const struct record_context *context;
    uint64_t number; /* of the first collective at which the sides' paths disagree */
    uint64_t calls_since; /* that the furthest member has entered */
    struct step_side sides[2];
    enum step_fault fault;
    const struct step_side *strayed; /* NULL if the calls do not show which side is wrong */
    bool is_several_calls; /* the first side's call is the first of several that the second did not make */
    bool is_loop_pass; /* those calls repeat the ones before them */
    bool is_repeated; /* it has happened again since */
    bool is_place_unsure; /* the calls may have gone out of step at another line */
    bool is_certain, is_blame_certain;
};

/* Whether the calls show which of them is one too many, or was skipped. */
static inline bool out_of_step_names_call(const struct out_of_step *found)
{
    return found->fault != STEP_CALLS_DIFFER && !found->is_place_unsure;
}

/* Returns NULL if the members of the context are in step, for all that their histories show. The state keeps
 * the result. `context` is the rank's own row. */
const struct out_of_step *out_of_step_find(struct wait_state *state, int rank,
                                           const struct record_context *context);
void out_of_step_free(struct out_of_step *out_of_step);

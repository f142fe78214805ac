/* One collective call on one context, such as the twelfth on MPI_COMM_WORLD, and where each member is in it.
 * The recorder's row for one rank's part in it is a struct record_step. */
#pragma once

#include "diagnose/wait_state.h"

/* Members that made the same call with the same arguments. A correct program has only one such group. */
struct call_group {
    struct record_step step; /* its root is an index into the process table */
    bool is_overflow; /* it stands for all further groups, when there are too many */
    rankset *ranks;
    rankset *awaited; /* see collective_awaited_by() */
};

struct collective {
    uint64_t seq; /* from 1; 0 when it is inferred from stacks, or is a library's */
    uint64_t comm_id; /* a dependency may have the user's communicator in place of this private one */
    rankset *members;
    rankset *absent; /* known not to have entered */
    rankset *missing; /* the absent, and the members that are gone or unread */
    rankset *inside; /* those that wait in it now */
    GArray *call_groups; /* of struct call_group */
    struct count_mismatch *count_mismatch; /* see count_waits.h; NULL for none */
    bool diverged; /* the members' calls up to this one differ */
    bool has_failed_step; /* some member's collective on the context has returned an error */

    /* These belong to collective_prove(). */
    int histories_tried;
    bool has_checked_unpaired, is_seen_unpaired;
};

/* These add one without members to `state->collectives`. */
struct collective *collective_new(struct wait_state *state, uint64_t comm_id, uint64_t seq);
struct collective *collective_new_of_library(struct wait_state *state, uint64_t comm_id, const char *call);
void collective_free(struct collective *collective);

/* Finds or builds a recorded one. `context` is the rank's own row. */
struct collective *collective_find(struct wait_state *state, int rank, const struct record_context *context,
                                   uint64_t seq);

void collective_add_member(struct collective *collective, int rank, const struct record_step *step);

/* Returns its number on the user's communicator, or 0 if it has none. */
uint64_t collective_number(const struct wait_state *state, const struct collective *collective);

/* Returns the call path of one of the rank's collectives, or NULL. */
const struct stack *collective_path(const struct wait_state *state, int rank, uint64_t comm_id, uint64_t seq);

/* The members that have not entered the same call as the rank. */
const rankset *collective_awaited_by(struct collective *collective, int rank);

/* Fills in whom a recorded collective seems to wait for. It proves nothing. */
void collective_fill_dependency(struct wait_state *state, struct dependency *dep,
                                const struct record_operation *operation);

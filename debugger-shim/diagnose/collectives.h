/* One collective step of one context, as all its members stand to it. */
#pragma once

#include "diagnose/wait_state.h"

/* Members that made the same call with the same arguments. */
struct call_group {
    struct record_step step; /* its root is a rank of the process table */
    bool is_overflow; /* of too many parties to keep apart */
    rankset *ranks;
    rankset *awaited; /* made on first need */
};

struct collective_instance {
    uint64_t seq; /* 0 when inferred from stacks */
    rankset *members;
    rankset *absent; /* known not to have entered */
    rankset *missing; /* those, and the members that are gone or cannot be read */
    rankset *inside; /* those that wait in it now */
    GArray *call_groups; /* of struct call_group */
    bool diverged; /* the members' steps up to this one differ */
    bool has_failed_step; /* some member's collective on the context has returned an error */

    /* These are collective_prove()'s. */
    int histories_tried;
    bool has_checked_unpaired, is_seen_unpaired;
};

struct collective_instance *collective_new(uint64_t number);
void collective_free(struct collective_instance *collective);

/* `context` is the rank's own row. */
struct collective_instance *collective_find(struct wait_state *state, int rank,
                                            const struct record_context *context, uint64_t number);

void collective_add_member(struct collective_instance *collective, int rank, const struct record_step *step);

/* Those that have not entered the same call as the rank. */
const rankset *collective_awaited_by(struct collective_instance *collective, int rank);

/* Fills in whom a recorded collective waits for. It proves nothing. */
void collective_fill_dependency(struct wait_state *state, struct dependency *dep,
                                const struct record_operation *operation);

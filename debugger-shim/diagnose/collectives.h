/* One collective step of one context, as all its members stand to it. */
#pragma once

#include "diagnose/wait_state.h"

/* Members that made the same call with the same arguments. */
struct party {
    struct record_step step; /* its root is a rank of the process table */
    bool is_rest; /* of too many parties to keep apart */
    rankset *ranks;
    rankset *awaited; /* made on first need */
};

struct gathering {
    uint64_t number; /* 0 when inferred from stacks */
    rankset *members;
    rankset *absent; /* known not to have entered */
    rankset *missing; /* those, and the members that are gone or cannot be read */
    rankset *inside; /* those that wait in it now */
    GArray *parties; /* of struct party */
    bool diverged; /* the members' steps up to this one differ */
    bool has_failed_step; /* some member's collective on the context has returned an error */

    /* These are collective_prove()'s. */
    int histories_tried;
    bool has_sought_unpaired, is_seen_unpaired;
};

struct gathering *gathering_new(uint64_t number);
void gathering_free(struct gathering *gathering);

/* `context` is the rank's own row. */
struct gathering *gathering_at(struct scene *scene, int rank, const struct record_context *context,
                               uint64_t number);

void gathering_join(struct gathering *gathering, int rank, const struct record_step *step);

/* Those that have not entered the same call as the rank. */
const rankset *gathering_awaited_by(struct gathering *gathering, int rank);

/* Fills in whom a recorded collective waits for. It proves nothing. */
void gathering_judge(struct scene *scene, struct need *need, const struct record_operation *operation);

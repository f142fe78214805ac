/* Who stands in the way of a window lock. */
#pragma once

#include "diagnose/wait_state.h"

/* All ranks' open locks, for `scene->locks`. */
GHashTable *locks_index(const struct snapshot *snapshot);

/* Fills in the need of a call that is made under a lock. */
void locks_fill_dependency(struct wait_state *state, struct dependency *dep,
                           const struct record_operation *operation);

/* The holder's lock that is in the need's way, or NULL. */
const struct record_operation *locks_find_conflicting(const struct wait_state *state,
                                                      const struct dependency *dep, int holder);

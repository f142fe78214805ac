/* Finds the ranks that keep another from getting a window lock. */
#pragma once

#include "diagnose/wait_state.h"

/* For `state->locks`: all ranks' open locks, by window, target and whether they are exclusive. */
GHashTable *locks_index(const struct snapshot *snapshot);

/* Fills in the dependency of a call that takes a lock, or that is made under one. */
void locks_fill_dependency(struct wait_state *state, struct dependency *dep,
                           const struct record_operation *operation);

/* The holder's lock that blocks the dependency, or NULL. */
const struct record_operation *locks_find_conflicting(const struct wait_state *state,
                                                      const struct dependency *dep, int holder);

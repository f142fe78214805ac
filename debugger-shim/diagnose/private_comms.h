/* A library duplicates the user's communicator, so that its own messages cannot meet the user's. The user has
 * never heard of such a private communicator, nor of the tags on it. */
#pragma once

#include "diagnose/wait_state.h"

/* Fills `state->private_comms`. The waits must have their dependencies. */
void private_comms_find(struct wait_state *state);

bool private_comms_has(const struct wait_state *state, uint64_t id);

/* Whether a library sent the message for itself. So does MPI, for its files. */
bool private_comms_has_message(const struct wait_state *state, const struct envelope *message);

/* Whether the wait is one of the messages or broadcasts of which mpi4py makes reduce, allreduce or a scan. */
bool private_comms_is_python_reduction(const struct wait *wait);

/* Whether the message looks like part of such a reduction, which its sender has left. No stack shows that. */
bool private_comms_may_be_python_reduction(const struct wait_state *state, const struct envelope *message);

/* Moves a dependency from a private communicator to the user's, if only one of those has the same members,
 * and else leaves it without one. Returns whether it was on a private one. */
bool private_comms_rename(struct wait_state *state, const struct wait *wait, struct dependency *dep);

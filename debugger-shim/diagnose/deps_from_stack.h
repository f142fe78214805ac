/* What a rank without a recorder waits for: the call from its stack, the rest from the library's queues.
 * The queues do not say which requests a call covers, so none of this is proof. */
#pragma once

#include "diagnose/wait_state.h"

void deps_from_stack(struct wait_state *state, int rank);

/* Once all ranks have their needs: brings together those that seem to be in one collective. */
void deps_infer_collectives(struct wait_state *state);

/* The communicators with long lists of members, which only some of those members keep; by id. */
GHashTable *deps_index_long_comms(const struct snapshot *snapshot);

/* What a rank without a recorder waits for: the call from its stack, the rest from the library's queues.
 * The queues do not say which requests a call covers, so none of this is proof. */
#pragma once

#include "diagnose/wait_state.h"

void needs_from_queues(struct scene *scene, int rank);

/* Once all ranks have their needs: brings together those that seem to be in one collective. */
void infer_gatherings(struct scene *scene);

/* The communicators with long lists of members, which only some of those members keep; by id. */
GHashTable *infer_kept_comms(const struct snapshot *snapshot);

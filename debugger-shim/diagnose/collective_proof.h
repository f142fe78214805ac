/* Proves that a collective cannot end until certain members make another call. */
#pragma once

#include "diagnose/wait_state.h"

/* For `scene->internal_rendezvous`: by sender, the ranks whose unexpected queues hold a message of MPI's own
 * that cannot be sent until it is received. */
GHashTable *collective_index_rendezvous(const struct snapshot *snapshot);

/* For a need that collective_fill_dependency() has filled in. Leaves it as it is where there is no proof. */
void collective_prove(struct wait_state *state, struct dependency *dep,
                      const struct record_operation *operation);

/* Proves that a collective cannot end until certain members make another call. */
#pragma once

#include "diagnose/wait_state.h"

/* For `state->internal_rendezvous`. It maps a sender to the ranks whose unexpected queues hold the header of
 * an internal message, one whose data cannot be sent until it is received. */
GHashTable *collective_index_rendezvous(const struct snapshot *snapshot);

/* Call it after collective_fill_dependency(). Without a proof it leaves the dependency as it is. */
void collective_prove(struct wait_state *state, struct dependency *dep,
                      const struct record_operation *operation);

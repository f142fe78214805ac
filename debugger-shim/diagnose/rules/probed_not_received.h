/* Messages that a probe has found, and that nothing has received since. */
#pragma once

#include "diagnose/finding.h"

/* Adds a finding for those of the ranks whose polls keep finding a message, and says whether there are any.
 */
bool rule_probed_in_vain(const struct wait_state *state, const rankset *ranks, GArray *findings);

/* The rank's send that a matching probe has taken. Only MPI_Mrecv lets it end. NULL for none. */
const struct dependency *probed_send(const struct wait_state *state, int rank);

/* Remembers the counts of the latest collectives whose counts vary by peer, as mqd/counts.h describes. */
#pragma once

#include "mpir/recorder/call.h"

/* Copies the counts that are significant on this rank. The result has no runs if they cannot be known. Calls
 * MPI, so do not use it within an update. */
mpiwhy_counts peer_counts_read(const struct call *call);

/* Within an update, keeps the counts for the context's next step, or for all the starts of a persistent
 * collective. Takes ownership of their runs. */
void peer_counts_keep(mpiwhy_counts *counts, const struct context *context);

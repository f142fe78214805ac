/* Intercommunicators to other worlds. The two ends cannot agree on an id without talking, so each notes what
 * lets the debugger pair them: the port, and when the call was made. */
#pragma once

#include "mpir/recorder/call.h"

/* Within an update, after a spawn, an accept or a connect that began at that time. */
void intercomm_links_add(struct context *intercomm, const struct call *call, uint64_t began);

/* After MPI_Init. Does nothing in a rank that was not spawned. */
void intercomm_links_add_parent(const struct call *init, uint64_t began);

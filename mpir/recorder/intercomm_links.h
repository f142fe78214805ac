/* Records intercommunicators to other worlds. The two ends cannot agree on an id without communicating, so
 * each notes the port and the time of its call, by which mpiwhy pairs them. */
#pragma once

#include "mpir/recorder/call.h"

/* Call it within an update, after a spawn, an accept or a connect that started at `began`. */
void intercomm_links_add(struct context *intercomm, const struct call *call, uint64_t began);

/* Call it after MPI_Init. It does nothing in a rank that was not spawned. */
void intercomm_links_add_parent(const struct call *init, uint64_t began);

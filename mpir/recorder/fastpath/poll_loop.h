/* The fast path for a poll loop: one poll that fails again and again, with no other MPI call in between. The
 * record already describes the poll, so until the clock ticks it is only counted. A rank with threads never
 * takes this path. */
#pragma once

#include "mpir/recorder/intercept.h"

/* Call it when a handler has set `starts_poll_loop`. `status` is the program's own argument. */
void poll_loop_begin(const struct call *call, word status);

/* Makes the call if it continues the loop. Otherwise returns false, and the call needs its handler. */
bool poll_loop_continue(struct call *call, int *result_ret);

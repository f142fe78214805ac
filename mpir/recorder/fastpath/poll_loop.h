/* A streak is one poll that fails again and again, with no other call between. The record describes it
 * already, so until the clock ticks a shortcut only counts it. A rank with threads has no streaks. */
#pragma once

#include "mpir/recorder/intercept.h"

/* After a handler has found that its call `starts_poll_loop`. `status` is the program's own argument. */
void poll_loop_begin(const struct call *call, word status);

/* False, with the call not yet made, unless it belongs to the streak. */
bool poll_loop_continue(struct call *call, int *result_ret);

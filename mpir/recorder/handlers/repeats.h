/* The short way through a send, a receive or a wait that repeats a habit: one entry in the journal. */
#pragma once

#include "mpir/recorder/call.h"

/* False, with the call not yet made, if it needs its handler. */
bool repeat(struct call *call, int *result_ret);

/* The short way through a send, a receive or a wait that repeats a habit: one entry in the journal. */
#pragma once

#include "mpir/recorder/call.h"

/* False, with the call not yet made, if it needs its handler. */
bool cached_call_try(struct call *call, int *result_ret);

/* The same from the top of a wrapper, and false too unless the thread keeps the journal and the clock has not
 * moved. On its usual path it calls nothing before MPI, so the arguments stay in their registers. */
bool cached_call_try_fast(struct call *call, int *result_ret);

/* The fast path for a send, a receive or a wait that is in the call cache. It only adds one entry to the
 * journal, and counts the call in the statistics. */
#pragma once

#include "mpir/recorder/call.h"

/* Makes the call if it is cached. Otherwise returns false, and the call needs its handler. */
bool cached_call_try(struct call *call, int *result_ret);

/* Does the same from the top of a wrapper, but only if the thread owns the journal and the clock has not
 * ticked. It normally calls no function before MPI, so the arguments stay in their registers. */
bool cached_call_try_fast(struct call *call, int *result_ret);

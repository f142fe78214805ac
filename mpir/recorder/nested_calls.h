/* Classifies an MPI call that is made within another. A call from one of the program's callbacks is recorded,
 * and one from MPI itself or from a profiler is not. */
#pragma once

#include "mpir/recorder/call.h"
#include "mpir/recorder/next_symbol.h"

/* `call` must have its spec, arguments, entry and thread. */
bool nested_is_from_callback(const struct call *call, const struct call_route *route, const void *caller);

/* Whose call is made within another: a callback's, which is recorded, or MPI's or a profiler's own. */
#pragma once

#include "mpir/recorder/call.h"
#include "mpir/recorder/next_symbol.h"

/* `call` comes with its spec, arguments, entry and thread. */
bool nested_is_from_callback(const struct call *call, const struct call_route *route, const void *caller);

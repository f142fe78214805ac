/* A rank's side of the MPIR hold, which mpir/hold_protocol.h describes. */
#pragma once

#include "mpir/hold_protocol.h"

/* Returns when the debugger has seen the event, or at once if there is no debugger. */
void hold_client_wait(enum hold_event event, int error_code);

/* A rank's side of the gate. */
#pragma once

#include "mpir/hold_protocol.h"

/* Returns when the debugger has seen the event, or at once if there is no debugger. */
void gate_wait(enum hold_event event, int error_code);

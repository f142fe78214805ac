/* What the handlers of sends, receives and probes offer to the fast paths. */
#pragma once

#include "mpir/recorder/call.h"

/* Lets the poll loop hand an MPI_Iprobe back to its handler after MPI has returned. */
void messages_end_repeated_probe(const struct call *call, int result);

#pragma once

#include "mpir/recorder/call.h"

/* What follows the return of an MPI_Iprobe that is listed and awaited. */
void messages_end_repeated_probe(const struct call *call, int result);

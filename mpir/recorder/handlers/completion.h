#pragma once

#include "mpir/recorder/call.h"

/* What follows the return of an MPI_Wait or MPI_Waitall that has claimed these requests, with no statuses. */
void completion_end_wait_all(const struct call *call, struct operation **requests, int result);

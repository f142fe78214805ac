#pragma once

#include "mpir/recorder/call.h"

/* What follows the return of an MPI_Wait or MPI_Waitall that has claimed these requests, with no statuses. */
void completion_end_wait_all(const struct call *call, struct operation **requests, int result);

/* What follows the return of an MPI_Test, MPI_Testall or MPI_Testany that repeats the last failed poll. */
void completion_end_repeated_poll(const struct call *call, int result);

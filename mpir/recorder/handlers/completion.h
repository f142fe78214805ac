/* Lets the fast paths hand a wait or a test back to the handlers after MPI has returned. */
#pragma once

#include "mpir/recorder/call.h"

/* Ends an MPI_Wait or MPI_Waitall that has claimed these requests, and needs no statuses. */
void completion_end_wait_all(const struct call *call, struct operation **requests, int result);

/* Ends an MPI_Test, MPI_Testall or MPI_Testany that repeats the poll in the poll cache. */
void completion_end_repeated_poll(const struct call *call, int result);

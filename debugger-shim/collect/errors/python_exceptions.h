/* Turns the exceptions that a rank's interpreter still has into errors. */
#pragma once

#include "collect/read_rank.h"

/* Appends the exception that has ended the main program, unless the recorder has already given it. */
void python_exceptions_read_uncaught(const struct rank_reading *reading, struct snapshot *snapshot);

/* Appends the exception that a thread is handling, or cleaning up after. */
void python_exceptions_read_handled(const struct rank_reading *reading, const struct thread *thread,
                                    struct snapshot *snapshot);

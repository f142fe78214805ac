/* Reads the exceptions that an interpreter still has. Each function returns false if there is none, or if the
 * sample is NULL. The error's stack has only Python frames, and is the snapshot's. */
#pragma once

#include "python/sample.h"
#include "snapshot/snapshot.h"

/* The exception that a thread is handling, as sys.exc_info() gives it: in `except`, in `finally`, or in the
 * __exit__ of a `with`. Call it after the thread's stack has been symbolized. */
bool python_handled_exception(const struct python_sample *sample, struct snapshot *snapshot, pid_t tid,
                              struct rank_error *ret);

/* The exception that ended the main program. The interpreter keeps it in sys.last_value while it joins
 * threads and runs the atexit module's handlers, and drops it when it tears down the modules. */
bool python_uncaught_exception(const struct python_sample *sample, struct snapshot *snapshot,
                               struct rank_error *ret);

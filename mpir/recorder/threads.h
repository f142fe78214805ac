/* One record for each thread that calls MPI. A record is used again after its thread ends. */
#pragma once

#include "mpir/recorder/state.h"

/* NULL until the calling thread is enrolled. */
struct thread *threads_current(void);

/* NULL when memory has run out. */
struct thread *threads_enrol(void);

/* For a call that an exception or a longjmp has left. */
void threads_leave_call(void);

/* Finds the C++ exceptions that a thread is unwinding for, or handles in a catch block. */
#pragma once

#include "snapshot/snapshot.h"
#include "target/unwind.h"

/* Appends an error for each. `stack` is the thread's. */
void cxx_exceptions_read(struct snapshot *snapshot, struct process *process,
                         const struct thread_sample *thread, const struct stack *stack, GArray **errors);

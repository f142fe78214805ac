/* Tells the threads that do the program's work from those that libraries keep in reserve. */
#pragma once

#include "snapshot/snapshot.h"

/* Returns how many of the innermost frames are the system's, or those of a statically linked runtime. */
size_t stack_runtime_depth(const struct stack *stack);

/* Whether the thread is in the OpenMP runtime's own code. */
bool stack_is_in_openmp(const struct stack *stack);

/* Whether the thread is in a parallel region, or is one of OpenMP's workers. */
bool stack_has_openmp(const struct stack *stack);

/* Whether it is one of MPI's helpers, or a worker of OpenMP, a BLAS or a Python pool that has no work. */
bool thread_is_idle_worker(const struct rank *rank, const struct thread *thread);

/* Whether it is the main thread, or has a line of the user's or a frame of the executable. */
bool thread_runs_program(const struct rank *rank, const struct thread *thread);

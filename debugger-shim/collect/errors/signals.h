/* Finds the signal handlers that a thread is running. */
#pragma once

#include "snapshot/snapshot.h"
#include "target/unwind.h"

/* Appends an error for each, the outermost first. `frames` are the unwound frames of `stack`. */
void signals_read(struct snapshot *snapshot, struct process *process, const struct thread_sample *thread,
                  const GArray *frames, const struct stack *stack, GArray **errors);

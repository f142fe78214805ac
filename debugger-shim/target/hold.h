/* Holds processes still just long enough to copy their threads' registers and stacks. */
#pragma once

#include "target/sample.h"

struct hold;

/* Interrupts all, then waits for all, for a bounded time. Fills one sample per process. */
struct hold *hold_new(struct process *const *processes, size_t count, struct process_sample *samples_ret);

/* Lets every thread go on as it was. The kernel does the same if we die first. */
void hold_end(struct hold *hold);

/* Keeps other looks from holding the process. Gives up at a deadline by g_get_monotonic_time. */
void hold_take_turn(const struct process *process, int64_t deadline);
void hold_end_turn(const struct process *process);

/* Reads processes' threads, and stops those that the caller chooses for as long as it copies memory. */
#pragma once

#include "target/sample.h"

struct hold;

/* Takes its turn at the samples' processes, and reads what can be read of their threads without a stop. */
struct hold *hold_new(struct process_sample *const *samples, size_t count, int64_t patience_us);

/* Stops the threads that are marked `wants_stop`, and reads those again. Waits for a bounded time. */
void hold_stop(struct hold *hold);

/* Whether no thread of the process has run since hold_stop. Call it after the copying; it finds which threads
 * are idle. */
bool hold_has_kept_still(struct hold *hold, struct process_sample *sample);

/* Lets every thread go on as it was. That happens too if we die first. */
void hold_release(struct hold *hold);

/* Ends the turn, after hold_release. */
void hold_end(struct hold *hold);

/* Keeps other looks from holding the process. Gives up at a deadline by g_get_monotonic_time. */
void hold_take_turn(const struct process *process, int64_t deadline);
void hold_end_turn(const struct process *process);

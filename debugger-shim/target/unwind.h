/* Unwinds a copied stack, after the process has been let go. */
#pragma once

#include "target/process_sample.h"

/* Returns struct code_address, innermost first. `complete_ret` says whether the outermost frame was reached.
 */
GArray *unwind_thread(struct process *process, const struct thread_copy *copy, bool *complete_ret);

/* Adds to a copy that was cut short the few words that unwinding needs from the rest of the stack, so that
 * large local arrays hide no caller. The thread must still be held. */
void unwind_complete_copy(struct process *process, struct thread_copy *copy);

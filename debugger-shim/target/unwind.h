/* Unwinds a copied stack, after the process has been resumed.
 *
 * libdwfl's unwinder is not used. It parses the unwind tables again for each process, where we share them
 * across all ranks, and it cannot recover the frame pointer of a sleeping thread, of which /proc gives only
 * sp and pc. */
#pragma once

#include "target/process_sample.h"

/* Returns struct code_address, innermost first. `complete_ret` says whether the outermost frame was reached.
 */
GArray *unwind_thread(struct process *process, const struct thread_copy *copy, bool *complete_ret);

/* Adds to a truncated copy the few words that unwinding needs from the rest of the stack, so that large local
 * arrays hide no caller. The thread must not have run since the copy. */
void unwind_complete_copy(struct process *process, struct thread_copy *copy);

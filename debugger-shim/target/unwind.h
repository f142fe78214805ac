/* Unwinds a copied stack, after the process has been resumed.
 *
 * libdwfl's unwinder is not used. It parses the unwind tables again for each process, where we share them
 * across all ranks, and it cannot recover the frame pointer of a sleeping thread, of which /proc gives only
 * sp and pc. */
#pragma once

#include "target/process_sample.h"
#include "target/thread_copy.h"

struct unwound_frame {
    struct code_address code;
    uint64_t bias; /* add it to the binary's addresses to get the process's */
    uint64_t cfa; /* the canonical frame address, at which the frame's part of the stack ends; 0 if unknown */
    struct registers registers; /* only those whose values in this frame are known */
    bool
        is_signal_frame; /* a handler returns to it, and its caller is the code that the signal interrupted */
};

/* Returns struct unwound_frame, innermost first. `complete_ret` says whether the outermost was reached.
 * The copy keeps the frames for the next caller, so they must not be changed. */
GArray *unwind_thread(struct process *process, const struct thread_copy *copy, bool *complete_ret);

/* Adds to a truncated copy the few words that unwinding needs from the rest of the stack, so that large local
 * arrays hide no caller. The thread must not have run since the copy. */
void unwind_complete_copy(struct process *process, struct thread_copy *copy);

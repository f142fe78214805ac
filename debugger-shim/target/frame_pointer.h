/* Helps to find the frame pointer of a sleeping thread, of which /proc gives only sp and pc. */
#pragma once

#include "target/thread_copy.h"

enum call_evidence {
    CALL_NONE,
    CALL_POSSIBLE, /* through a register, or to a function that may have jumped on */
    CALL_CERTAIN,
};

/* Whether the instruction before a return address calls `function`. */
enum call_evidence frame_pointer_call_evidence(struct process *process, uint64_t return_address,
                                               uint64_t function);

/* How far, at least, a function's prologue moves sp below its frame pointer. */
uint64_t frame_pointer_min_distance(struct process *process, uint64_t function);

/* Call frame information: a binary's rules for getting from a frame's registers to its caller's. */
#pragma once

#include "target/thread_copy.h"

enum cfi_result {
    CFI_CALLER,
    CFI_INTERRUPTED_CALLER, /* the frame was a signal frame, so the new pc is not a return address */
    CFI_OUTERMOST,
    CFI_NO_RULE,
    CFI_NEEDS_FRAME_POINTER,
    CFI_FAILED,
};

/* Changes `registers` only when there is a caller, and `cfa_ret` only when the frame's address is known. */
enum cfi_result cfi_step(struct code_address code, const struct thread_copy *copy,
                         struct registers *registers, uint64_t *cfa_ret);

/* The ELF address at which the enclosing function starts, even if it has no symbol. 0 if unknown. */
uint64_t cfi_function_start(struct code_address code);

/* The ELF address at which the next function starts. 0 if unknown. */
uint64_t cfi_next_function(struct code_address code);

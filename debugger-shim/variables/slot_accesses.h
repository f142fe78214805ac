/* Finds the x86-64 instructions with which a function stores into its frame, or takes an address in it. It
 * does not decode the others, whose bytes may look like one. But those hardly name a variable's place. */
#pragma once

#include "variables/user_frames.h"

/* Returns an array for the next function. */
GArray *slot_accesses_find(const struct stack_frame *frame);

/* Returns the line of each store to an address in the frame, as an int. `has_address_ret` says whether the
 * code computes that address. */
GArray *slot_accesses_of(const struct stack_frame *frame, const GArray *accesses, uint64_t address,
                         bool *has_address_ret);

/* Finds where a function's code goes on without a call: in its tail calls, and in the parts that the compiler
 * has moved out of it. Addresses are as the ELF file gives them. */
#pragma once

#include "target/binary.h"

/* Returns the starts of the functions that the one at `start` jumps into, as uint64_t. It goes by bytes and
 * not by instructions, so a result may be spurious, though seldom. */
GArray *jumps_out_of(struct binary *binary, uint64_t start);

bool jumps_reach(const GArray *jumps, uint64_t function);

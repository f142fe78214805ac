/* Names the function that a call instruction calls, which may since have jumped on and left no frame. */
#pragma once

#include "target/binary.h"

/* `call` is the last byte of the instruction. Interned; NULL unless it calls a function of another binary. */
const char *callee_of(struct code_address call);

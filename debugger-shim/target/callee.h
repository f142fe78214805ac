/* Finds which function a call instruction calls. After a tail call that function has no frame left. */
#pragma once

#include "target/binary.h"

/* `call` is the last byte of the instruction. Interned; NULL unless it calls a function of another binary. */
const char *callee_of(struct code_address call);

/* Finds which function a call instruction calls. After a tail call that function has no frame left. */
#pragma once

#include "target/binary.h"

struct callee {
    const char *name; /* the raw symbol, interned; NULL for a call through a pointer */
    bool is_imported; /* from another binary */
};

/* `call` is the last byte of the instruction. */
struct callee callee_of(struct code_address call);

/* A number that is the same for all calls of one function in a binary, or 0 if the bytes are no such call. */
uint64_t callee_address(struct code_address call);

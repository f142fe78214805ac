/* Copies the file, function and line of an instruction, since its code object may be gone when mpiwhy looks.
 */
#pragma once

#include "common/python_layout.h"
#include "mpir/path_protocol.h"

#include <stdbool.h>

struct python_place {
    union path_python_key where; /* 0 in a prologue, and when there is no room for the texts */
    bool is_in_prologue; /* the frame has not begun to run, or is only the interpreter's helper */
};

/* `instruction` is as the frame has it. It needs the lock. */
struct python_place python_place_of(const struct python_layout *layout, uintptr_t code,
                                    uintptr_t instruction);

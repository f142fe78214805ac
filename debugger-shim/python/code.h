/* Code objects, which give a frame its file, its function and its line. */
#pragma once

#include "python/interpreter.h"

struct python_code {
    uint64_t address;
    const char *file; /* as it was given to the compiler; interned, as is the next */
    const char *function;
    int first_line;
    GBytes *line_table;
    uint64_t bytecode; /* the address of the first instruction */
    uint64_t size; /* of the bytecode, in bytes, as is the next */
    int64_t prologue; /* a frame that is not past this has not begun to run */
};

/* Returns NULL for anything but a code object. The interpreter owns the result, which is a copy. */
const struct python_code *python_code_read(struct python *python, uint64_t address);
void python_code_free(void *code);

/* Returns the line of the instruction at an offset in the bytecode, or 0 if it has none. */
int python_code_line(const struct python *python, const struct python_code *code, int64_t offset);

/* Returns whether the code uses a global variable or an attribute of this name. */
bool python_code_uses_name(const struct python *python, const struct python_code *code, const char *name);

/* From an instruction to its function and source line. Strings are interned, and results are cached. */
#pragma once

#include "target/binary.h"

struct source_location {
    const char *function; /* demangled, without parameters; NULL when unknown */
    const char *file; /* NULL when unknown */
    int line;
};

/* From the symbol table alone, which is cheap. NULL when no symbol covers the address. */
const char *line_info_symbol(struct code_address address);

/* Gives at least one place: the innermost inlined function first, the real one last. Opens DWARF, except
 * for the system's libraries, whose lines would tell the user nothing. */
const struct source_location *line_info_locations(struct code_address address, size_t *count_ret);

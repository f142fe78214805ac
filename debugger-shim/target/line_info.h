/* From an instruction to its function and source line. Strings are interned, and results are cached. */
#pragma once

#include "target/binary.h"

#include <elfutils/libdw.h>

struct source_location {
    const char *function; /* demangled, without parameters; NULL when unknown */
    const char *file; /* NULL when unknown */
    int line;
    Dwarf_Die die; /* of the function or the inlined call; its `addr` is NULL when there is none */
};

/* From the symbol table alone, which is cheap. NULL when no symbol covers the address. */
const char *line_info_symbol(struct code_address address);

/* Whether the binary was built from this source file. It may read all of the binary's line tables. */
bool line_info_has_file(struct binary *binary, const char *file);

/* Returns at least one location: the innermost inlined function first, the real one last. It reads DWARF,
 * except for system libraries, whose lines would not help the user. */
const struct source_location *line_info_locations(struct code_address address, size_t *count_ret);

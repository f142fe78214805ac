/* Decodes the line table of a CPython code object. The recorder shares this module, so it uses only libc. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Returns the line of the instruction at an offset in the bytecode, or 0 if it has none. `minor` is 11 for
 * Python 3.11. */
int python_lines_find(int minor, const uint8_t *table, size_t size, int first_line, int64_t offset);

/* How a function was compiled, and from what text. */
#pragma once

#include "target/binary.h"

#include <elfutils/libdw.h>

/* `compiler` begins the producer's name, as "GNU Fortran" does. */
bool compile_unit_is_by(Dwarf_Die function, const char *compiler);

/* False if that is not known. */
bool compile_unit_is_unoptimized(Dwarf_Die function);

/* Returns the lines of a source file, or NULL if it is missing or may have changed since the binary was
 * built. The binary owns them. */
const GPtrArray *compile_unit_source(struct binary *binary, const char *path);

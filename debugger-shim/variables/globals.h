/* Global variables, file statics and Fortran's module variables. They are looked up once for all ranks. The
 * binary owns the results, which are arrays of struct declaration. */
#pragma once

#include "variables/declaration.h"

/* Those that a function's source file defines or declares, and those of the modules that the file uses. */
GArray *globals_of_unit(struct binary *binary, Dwarf_Die *function);

/* All definitions of an interned name, in any case. The second array is for functions' static variables. */
struct named_globals {
    GArray *globals, *statics;
};
const struct named_globals *globals_named(struct binary *binary, const char *name);

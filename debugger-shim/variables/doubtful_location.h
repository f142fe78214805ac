/* Knows the locations that optimizing compilers get wrong. A variable with one counts as optimized out. */
#pragma once

#include "variables/declaration.h"

/* `function` is the function, or the inlined call, that has the variable. */
bool location_is_doubtful(const struct declaration *declaration, Dwarf_Die *function);

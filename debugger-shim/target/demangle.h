/* Turns a C++ or Fortran symbol into the name that the programmer wrote. */
#pragma once

#include <stdbool.h>

/* Whether the name holds a C++ scope or a Fortran module, which DWARF's plain name lacks. */
bool demangle_adds_scope(const char *symbol);

/* Interned, without parameters, return type or the suffix of a compiler's clone. */
const char *demangle(const char *symbol);

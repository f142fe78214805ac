/* Finds the statements in C, C++ or Fortran source that assign to a local variable by its name. */
#pragma once

#include "variables/declaration.h"

struct assignment {
    int first_line, last_line;
};

/* `name` is the variable's, or that of a member, as in `grid%nx`. Returns an array of struct assignment, or
 * NULL if the source does not have the declaration. */
GArray *assignments_find(const GPtrArray *source, const struct declaration *declaration, const char *name);

/* Whether C or C++ source has `&name`. */
bool assignments_take_address(const GPtrArray *source, const struct declaration *declaration);

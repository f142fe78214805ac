/* The numbers and truth values in the user's own structs, classes and derived types. */
#pragma once

#include "variables/object.h"

struct member {
    const char *name; /* with the variable's, as in `grid%nx`; a member of `this` has only its own */
    uint64_t offset;
    Dwarf_Die type;
};

/* Returns the struct member of each that is worth saving, in the variable or in what it points to. The array
 * belongs to the binary. */
const GArray *members_of(struct declaration *declaration);

/* The name of the class if the variable is C++'s `this`, or else NULL. */
const char *members_class(struct declaration *declaration);

/* Numbers, truth values and enumerations. */
#pragma once

#include "snapshot/variable.h"
#include "variables/die.h"

enum { MAX_SCALAR_BYTES = 32 };

/* VARIABLE_OTHER for a type that is none of them. */
enum variable_kind scalar_kind(Dwarf_Die *type);

/* The size of a type that is one. */
size_t scalar_size(Dwarf_Die *type);

/* The value of an integer or a truth value, with its sign extended if it has one. */
int64_t scalar_integer(Dwarf_Die *type, const void *bytes);

/* A real number gets the fewest digits that tell it from all others. */
void scalar_append(GString *text, Dwarf_Die *type, const void *bytes);

/* The local variables that are in scope at an address. They are looked up once for all ranks. */
#pragma once

#include "target/line_info.h"
#include "variables/declaration.h"

struct code_scopes {
    Dwarf_Die function; /* the real one, in which the others are inlined */
    Dwarf_Addr pc;
    uint64_t dwarf_bias;
    struct dwarf_expression frame_base;
    GPtrArray *stale_parts; /* owns those of the declarations; NULL until they have been looked for */
    size_t count;
    GArray *locals[]; /* of struct declaration, the innermost first; one array for each source location */
};

/* NULL if there is no DWARF for the address. The binary owns the result. */
struct code_scopes *locals_at(struct code_address address);

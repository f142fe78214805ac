/* Small questions about DWARF entries. Each follows abstract origins and specifications. */
#pragma once

#include "target/binary.h"
#include "target/dwarf_expression.h"

#include <dwarf.h>

/* Bounds every recursion over entries and types, which corrupt DWARF can make circular. */
enum { MAX_DIE_NESTING = 32 };

#define FOR_EACH_CHILD(child, parent) \
    for (Dwarf_Die child##_die, *(child) = dwarf_child(parent, &child##_die) == 0 ? &child##_die : NULL; \
         child; (child) = dwarf_siblingof(child, child) == 0 ? (child) : NULL)

uint64_t die_number(Dwarf_Die *die, int attribute, uint64_t otherwise);
bool die_reference(Dwarf_Die *die, int attribute, Dwarf_Die *ret);

/* The name in the symbol table, or NULL if that is the plain name. */
const char *die_linkage_name(Dwarf_Die *die);

/* The entry's type, without typedefs and qualifiers. Its `addr` is NULL for void. */
Dwarf_Die die_type(Dwarf_Die *die);

bool die_is_fortran(Dwarf_Die *die);

/* The entry's own expression that holds at `pc`. Its `count` is 0 if there is none. */
struct dwarf_expression die_expression(Dwarf_Die *die, int attribute, Dwarf_Addr pc);

/* Whether the user's own source declares it, as far as is known, and not a library's header. */
bool die_is_in_user_file(struct binary *binary, Dwarf_Die *die);

/* The numbers of handles and error codes mean nothing to the user, and differ in a correct run. */
bool die_is_handle(Dwarf_Die *variable);

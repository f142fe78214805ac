/* What DWARF says about a variable at one address in the code. It is the same for every rank. */
#pragma once

#include "variables/die.h"

enum slot_use { SLOT_NOT_CHECKED, SLOT_USED, SLOT_UNUSED };

/* Strings are interned. */
struct declaration {
    Dwarf_Die die, type;
    struct binary *binary;
    const char *name;
    const char *scope; /* as in struct variable */
    int line;
    struct dwarf_expression location;
    bool is_fortran;
    bool is_saved; /* every inspection saves it, being a scalar that says something about the program */
    enum slot_use slot_use; /* unset_value.c keeps its result here */
    const GArray *stale_parts; /* and dropped_stores.c here; NULL for none */
    bool is_untracked; /* and here, if the debug info may have missed an assignment */
};

/* Returns an empty array of struct declaration. */
GArray *declarations_new(void);

/* Does nothing if the entry is no variable, has no name, or was made by the compiler. */
void declarations_add(GArray *declarations, struct binary *binary, Dwarf_Die *die, const char *scope,
                      Dwarf_Addr pc);

bool declaration_is_thread_local(const struct declaration *declaration);

/* Whether it has one address for as long as the program, or the thread, runs. */
bool declaration_is_static(const struct declaration *declaration);

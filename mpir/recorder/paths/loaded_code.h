/* Finds the library that holds an address, without the loader. Another thread may hold the loader's lock
 * while it waits for the GIL or for MPI, and the lock stays held for ever in a child that is forked
 * meanwhile. */
#pragma once

#include <link.h>
#include <stdbool.h>

/* Call it within dl_iterate_phdr, for each library that is loaded. */
void loaded_code_note(const struct dl_phdr_info *library);

/* Fills in the base address and the program headers. Nothing may unload the code meanwhile, as holds for a
 * caller's. */
bool loaded_code_find(uintptr_t address, struct dl_phdr_info *ret);

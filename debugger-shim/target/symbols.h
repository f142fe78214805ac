/* Looks up a binary's symbols by name and by address. Addresses are as the ELF file gives them. */
#pragma once

#include "target/binary.h"

/* Prefers a global symbol to a static one. */
bool symbols_find(struct binary *binary, const char *name, uint64_t *ret);

/* Looks only among the symbols that the dynamic linker sees. */
bool symbols_find_exported(struct binary *binary, const char *name, uint64_t *ret);

/* Looks among the symbols that stripping moved to a separate debug file. */
bool symbols_find_stripped(struct binary *binary, const char *name, uint64_t *ret);

/* The raw name of the function that covers an address, or NULL. It lasts as long as the binary. */
const char *symbols_function_at(struct binary *binary, uint64_t address);

/* The same for a variable, and how far into it the address lies. This reads the whole table each time. */
const char *symbols_variable_at(struct binary *binary, uint64_t address, uint64_t *offset_ret);

/* A binary's DWARF, for those who read more of it than lines. */
#pragma once

#include "target/binary.h"

#include <elfutils/libdw.h>

/* NULL when there is none. Add `bias_ret` to DWARF's addresses to get the file's. */
Dwarf *binary_debug_info(struct binary *binary, uint64_t *bias_ret);

/* A table for what was found in the DWARF, which lasts as long as the binary. The first call with a name
 * creates it. Its keys are compared as pointers. */
GHashTable *binary_table(struct binary *binary, const char *name, GDestroyNotify free_value);

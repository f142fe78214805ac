/* Has libdw find the separate file with a binary's debug info, on this machine or through debuginfod. */
#pragma once

#include <elfutils/libdwfl.h>

/* The find_debuginfo of Dwfl_Callbacks. */
int debug_file_find(Dwfl_Module *module, void **user_data, const char *name, Dwarf_Addr base,
                    const char *path, const char *link, GElf_Word checksum, char **path_ret);

/* Caches symbol and type lookups for one list of binaries. Most ranks of a job have the same list. */
#pragma once

#include "target/process.h"

/* Takes a list of struct module. The cache owns the result. */
struct lookup_cache *lookup_cache_get(struct binary_cache *cache, const GArray *modules);

/* Returns the index of the first module that has the symbol, or -1. `ret` gets its ELF address. */
int lookup_cache_find_symbol(struct lookup_cache *lookups, const GArray *modules, const char *name,
                             uint64_t *ret);

/* Maps names to struct type, with NULL for a name that was not found. The table frees its keys. */
GHashTable *lookup_cache_types(struct lookup_cache *lookups);

void lookup_cache_free(void *lookups);

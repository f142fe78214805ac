/* What has been looked up by name in one list of binaries. Most ranks of a job have the same list. */
#pragma once

#include "target/process.h"

/* Takes a list of struct module. The cache owns the result. */
struct lookups *lookups_for(struct binary_cache *cache, const GArray *modules);

/* Gives the index of the first module that has the symbol, or -1, and the address in that file's terms. */
int lookups_symbol(struct lookups *lookups, const GArray *modules, const char *name, uint64_t *ret);

/* Names to struct type, with NULL for a name that was sought in vain. It frees its keys. */
GHashTable *lookups_types(struct lookups *lookups);

void lookups_free(void *lookups);

/* Looks up symbols without going through the recorder's own dlsym. */
#pragma once

#include <stdbool.h>

typedef void *dlsym_function(void *handle, const char *name);

dlsym_function *lookup_real_dlsym(void);

void *lookup_in(void *library, const char *name);
void *lookup_global(const char *name);

/* Finds the definition that ours hides, even in a library that was opened with RTLD_LOCAL. */
void *lookup_next(const char *name);

/* Searches the library that contains `address` and its dependencies, except the recorder. */
void *lookup_near(const void *address, const char *name);

/* Searches the libraries that were loaded after the one that contains `address`, like RTLD_NEXT. */
void *lookup_after(const void *address, const char *name);

/* Returns a handle that keeps the library loaded, or NULL. */
void *lookup_library_of(const void *address);

/* Returns the load address of the file that contains `address`, or NULL. */
const void *lookup_base_of(const void *address);
bool lookup_is_ours(const void *address);

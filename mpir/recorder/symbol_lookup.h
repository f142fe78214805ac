/* Symbol lookups that bypass our own dlsym. */
#pragma once

#include <stdbool.h>

typedef void *dlsym_function(void *handle, const char *name);

dlsym_function *lookup_real_dlsym(void);

void *lookup_in(void *library, const char *name);
void *lookup_global(const char *name);

/* The definition that ours hides, even in a library that was opened with RTLD_LOCAL. NULL for none. */
void *lookup_next(const char *name);

/* In the library that holds `address` and in those that it needs, leaving us out. */
void *lookup_near(const void *address, const char *name);

/* In the libraries that were loaded after the one that holds `address`, as RTLD_NEXT would from there. */
void *lookup_after(const void *address, const char *name);

/* A handle that keeps the library loaded, or NULL. */
void *lookup_library_of(const void *address);

/* The load address of the file that holds `address`, or NULL. */
const void *lookup_base_of(const void *address);
bool lookup_is_ours(const void *address);

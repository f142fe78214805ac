/* Programs that find MPI by dlopen and dlsym, as Julia and ctypes do, would bypass a plain preload. */
#include "mpir/recorder/lookup.h"
#include "mpir/recorder/trampoline.h"

#include <dlfcn.h>
#include <stdbool.h>
#include <stdio.h>

/* Sanitizers call dlsym before their own strncmp works. */
static bool has_prefix(const char *text, const char *prefix)
{
    while (*prefix && *text == *prefix)
        text++, prefix++;
    return *prefix == '\0';
}

static void *our_definition(const char *name)
{
    static void *_Atomic self;
    if (!self)
        self = lookup_library_of(our_definition);
    return self ? lookup_in(self, name) : NULL;
}

/* The program asked for the library's own function, so the stand-in is our PMPI_ wrapper: our MPI_ one
 * would lead through a profiler, which may be the very one that is asking. */
static void *stand_in_for(const char *name, void *found)
{
    char twin[64];
    snprintf(twin, sizeof twin, "P%s", name[0] == 'P' ? name + 1 : name);
    void *wrapper = our_definition(twin);
    return wrapper && lookup_base_of(lookup_next(twin)) == lookup_base_of(found) ? wrapper : found;
}

static void *find_wrapped(void *handle, const char *name)
{
    void *found = lookup_in(handle, name);
    if (found && found != our_definition(name))
        return stand_in_for(name, found);
    if (found && lookup_next(name))
        return found;
    /* This MPI lacks the function. Fail for real, so that dlerror tells why. */
    return lookup_real_dlsym()(found ? RTLD_NEXT : handle, name);
}

/* The real dlsym looks at its return address for RTLD_NEXT and RTLD_DEFAULT, so it must be jumped to. */
__attribute__((used)) dlsym_function *route_dlsym(void *handle, const char *name)
{
    bool of_mpi = has_prefix(name, "MPI_") || has_prefix(name, "PMPI_") || has_prefix(name, "mpi_");
    return of_mpi && handle != RTLD_NEXT && our_definition(name) ? find_wrapped : lookup_real_dlsym();
}

__asm__(".pushsection .text\n"
        ".globl dlsym\n"
        ".type dlsym, @function\n"
        "dlsym:\n" TRAMPOLINE_BODY(route_dlsym) ".size dlsym, . - dlsym\n"
                                                ".popsection\n");

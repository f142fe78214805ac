#include "mpir/recorder/symbol_lookup.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>

dlsym_function *lookup_real_dlsym(void)
{
    static dlsym_function *_Atomic real;
    if (!real)
        real = (dlsym_function *)dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.2.5");
    return real;
}

void *lookup_in(void *library, const char *name)
{
    void *address = lookup_real_dlsym()(library, name);
    if (!address)
        dlerror(); /* the program must not find our failure there */
    return address;
}

void *lookup_global(const char *name)
{
    return lookup_in(RTLD_DEFAULT, name);
}

const void *lookup_base_of(const void *address)
{
    Dl_info info;
    return address && dladdr(address, &info) ? info.dli_fbase : NULL;
}

void *lookup_library_of(const void *address)
{
    Dl_info info;
    return address && dladdr(address, &info) ? dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
}

bool lookup_is_ours(const void *address)
{
    return lookup_base_of(address) == lookup_base_of(lookup_is_ours);
}

static void *lookup_in_file(const char *path, const char *name)
{
    void *library = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
    if (!library) {
        dlerror();
        return NULL;
    }
    void *address = lookup_in(library, name);
    dlclose(library);
    return address;
}

static void *unless_ours(void *address)
{
    return lookup_is_ours(address) ? NULL : address;
}

void *lookup_near(const void *address, const char *name)
{
    Dl_info info;
    return dladdr(address, &info) ? unless_ours(lookup_in_file(info.dli_fname, name)) : NULL;
}

struct nth_library {
    size_t skip;
    const void *base;
    char path[PATH_MAX];
};

static int describe_nth(struct dl_phdr_info *library, size_t size, void *data)
{
    (void)size;
    struct nth_library *nth = data;
    if (nth->skip-- > 0)
        return 0;
    nth->base = (const void *)library->dlpi_addr;
    snprintf(nth->path, sizeof nth->path, "%s", library->dlpi_name);
    return 1;
}

/* dlopen within dl_iterate_phdr can deadlock against another thread, so fetch one path at a time. */
static bool fetch_library(size_t index, struct nth_library *ret)
{
    ret->skip = index;
    return dl_iterate_phdr(describe_nth, ret);
}

void *lookup_next(const char *name)
{
    void *found = lookup_in(RTLD_NEXT, name);
    struct nth_library library;
    for (size_t index = 1; !found && fetch_library(index, &library); index++)
        found = unless_ours(lookup_in_file(library.path, name));
    return found;
}

void *lookup_after(const void *address, const char *name)
{
    const void *start = lookup_base_of(address);
    bool passed = false;
    struct nth_library library;
    for (size_t index = 0; fetch_library(index, &library); index++) {
        void *found = passed ? lookup_in_file(library.path, name) : NULL;
        if (found && lookup_base_of(found) == library.base)
            return found;
        passed |= library.base == start;
    }
    return NULL;
}

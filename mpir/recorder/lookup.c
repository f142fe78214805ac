#include "mpir/recorder/lookup.h"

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

struct nth_library {
    size_t skip;
    char path[PATH_MAX];
};

static int copy_nth_path(struct dl_phdr_info *library, size_t size, void *data)
{
    (void)size;
    struct nth_library *nth = data;
    if (nth->skip-- > 0)
        return 0;
    snprintf(nth->path, sizeof nth->path, "%s", library->dlpi_name);
    return 1;
}

/* dlopen within dl_iterate_phdr can deadlock against another thread, so fetch one path at a time. */
static void *search_loaded_libraries(const char *name)
{
    const void *ours = lookup_base_of(search_loaded_libraries);
    struct nth_library nth;
    for (size_t index = 1; nth.skip = index, dl_iterate_phdr(copy_nth_path, &nth); index++) {
        void *library = dlopen(nth.path, RTLD_LAZY | RTLD_NOLOAD);
        if (!library)
            continue;
        void *address = lookup_in(library, name);
        dlclose(library);
        if (address && lookup_base_of(address) != ours)
            return address;
    }
    dlerror();
    return NULL;
}

void *lookup_next(const char *name)
{
    void *address = lookup_in(RTLD_NEXT, name);
    return address ? address : search_loaded_libraries(name);
}

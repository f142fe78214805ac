/* A preload that wraps dlsym, as tools for GPUs do. It claims that `puts` does not exist. */
#include <dlfcn.h>
#include <string.h>

void *dlsym(void *handle, const char *name)
{
    void *(*real)(void *, const char *) = dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.2.5");
    return strcmp(name, "puts") == 0 ? NULL : real(handle, name);
}

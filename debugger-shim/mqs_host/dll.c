#include "mqs_host/dll.h"

#include "common/error.h"
#include "mqs_host/vendor_quirks.h"

#include <dlfcn.h>

/* Returns the name of a required entry point that is missing, or NULL. */
static const char *find_entry_points(void *library, struct dll *dll)
{
    const char *missing = NULL;
#define FIND(name) dll->name = dlsym(library, #name);
#define REQUIRE(name) missing = missing || dll->name ? missing : #name;
    DLL_REQUIRED_ENTRY_POINTS(FIND)
    DLL_OPTIONAL_ENTRY_POINTS(FIND)
    DLL_REQUIRED_ENTRY_POINTS(REQUIRE)
#define AND_HAS(name) &&dll->name
    dll->has_all_entry_points = !missing DLL_OPTIONAL_ENTRY_POINTS(AND_HAS);
    return missing;
}

struct dll *dll_load(const char *path, GError **error)
{
    void *library = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
    if (!library) {
        g_set_error(error, MPIWHY_ERROR, ERROR_FAILED, "cannot load the queue DLL: %s", dlerror());
        return NULL;
    }
    struct dll dll = { .path = g_intern_string(path) };
    const char *missing = find_entry_points(library, &dll);
    if (missing) {
        g_set_error(error, MPIWHY_ERROR, ERROR_FAILED, "%s is not a message-queue DLL: it lacks %s", path,
                    missing);
        return NULL;
    }
    int version = dll.mqs_version_compatibility(), width = dll.mqs_dll_taddr_width();
    if (version != MQS_INTERFACE_COMPATIBILITY || width != sizeof(mqs_taddr_t)) {
        g_set_error(
            error, MPIWHY_ERROR, ERROR_FAILED,
            "%s has interface version %d and %d-byte addresses; mpiwhy needs version %d and %zu bytes", path,
            version, width, MQS_INTERFACE_COMPATIBILITY, sizeof(mqs_taddr_t));
        return NULL;
    }
    dll.vendor = quirks_find_vendor(dll.mqs_version_string());
    dll.mqs_setup_basic_callbacks(&basic_callbacks);
    return g_memdup2(&dll, sizeof dll);
}

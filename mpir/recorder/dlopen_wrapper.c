/* Wraps dlopen and dlmopen, to notice libraries that scan_imports.c cannot scan. Their MPI calls could bypass
 * the recorder. */
#include "mpir/recorder/scan_imports.h"
#include "mpir/recorder/state.h"
#include "mpir/recorder/symbol_lookup.h"
#include "mpir/recorder/trampoline.h"

#include <dlfcn.h>

/* The real functions use their return address for search paths and $ORIGIN, so we must jump to them. */
__attribute__((used)) void *route_dlopen(const char *path, int mode)
{
    (void)path;
    static void *_Atomic next;
    if ((mode & RTLD_DEEPBIND) && !imports_are_notified())
        state_set_flag(PROCESS_LOST_TRACK);
    if (!(mode & RTLD_NOLOAD))
        imports_expect_new();
    if (!next)
        next = lookup_in(RTLD_NEXT, "dlopen");
    return next;
}

__attribute__((used)) void *route_dlmopen(Lmid_t namespace)
{
    if (namespace != LM_ID_BASE || !imports_are_notified())
        state_set_flag(PROCESS_LOST_TRACK);
    imports_expect_new();
    return lookup_in(RTLD_NEXT, "dlmopen");
}

TRAMPOLINE(dlopen, route_dlopen, "")
TRAMPOLINE(dlmopen, route_dlmopen, "")

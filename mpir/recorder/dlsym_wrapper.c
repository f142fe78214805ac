/* Wraps dlsym. Programs that find MPI's functions with it, as Julia and ctypes do, would otherwise bypass the
 * recorder. */
#include "mpir/recorder/dlsym_wrapper.h"

#include "mpir/recorder/scan_imports.h"
#include "mpir/recorder/state.h"
#include "mpir/recorder/symbol_lookup.h"
#include "mpir/recorder/symbol_names.h"
#include "mpir/recorder/trampoline.h"

#include <dlfcn.h>
#include <stdio.h>

enum { MAX_NAME_BYTES = 64 };

/* Another preload may wrap dlsym too. */
static dlsym_function *next_dlsym(void)
{
    static dlsym_function *_Atomic next;
    if (!next)
        next = (dlsym_function *)lookup_in(RTLD_NEXT, "dlsym");
    return next;
}

static void *our_definition(const char *name)
{
    static void *_Atomic self;
    if (!self)
        self = lookup_library_of(our_definition);
    return self ? lookup_in(self, name) : NULL;
}

static const char *pmpi_name(const char *name, char ret[MAX_NAME_BYTES])
{
    snprintf(ret, MAX_NAME_BYTES, "P%s", name + (name[0] == 'P'));
    return ret;
}

/* A caller that asks for the library's own function gets our PMPI_ wrapper. Our MPI_ wrapper would lead
 * through a profiler, which may be that very caller. */
static void *find_pmpi_wrapper(void *handle, const char *name)
{
    (void)handle;
    char buffer[MAX_NAME_BYTES];
    return our_definition(pmpi_name(name, buffer));
}

static bool is_target_of_pmpi_wrapper(const void *found, const char *name)
{
    char buffer[MAX_NAME_BYTES];
    return found && our_definition(pmpi_name(name, buffer)) &&
           lookup_base_of(found) == lookup_base_of(lookup_next(buffer));
}

/* Does a real lookup, so that dlerror reports the failure. */
static void *find_beyond_us(void *handle, const char *name)
{
    (void)handle;
    void *volatile found = lookup_real_dlsym()(RTLD_NEXT, name); /* a tail call would move RTLD_NEXT */
    return found;
}

static bool is_wrapped(const char *name)
{
    return (name_is_c_call(name) || name_is_binding(name)) && our_definition(name);
}

/* The real dlsym uses its return address for RTLD_NEXT and RTLD_DEFAULT, so we must jump to it. */
__attribute__((used)) dlsym_function *route_dlsym(void *handle, const char *name, const void *caller)
{
    if (handle != RTLD_DEFAULT && handle != RTLD_NEXT)
        imports_scan_new(); /* a program enters an opened library through dlsym */
    imports_note_name(name);
    if (!is_wrapped(name))
        return next_dlsym();
    /* Julia and ctypes look each function up at its first call, which for a revocation would be too late. */
    if (handle != RTLD_NEXT && lookup_in(handle, "MPIX_Comm_revoke"))
        state_set_flag(PROCESS_MAY_REVOKE);
    /* A profiler behind us may go from its Fortran wrapper straight to the function that it looked up. */
    const void *found = handle == RTLD_NEXT ? lookup_after(caller, name) : lookup_in(handle, name);
    if (!lookup_is_ours(found))
        return is_target_of_pmpi_wrapper(found, name) ? find_pmpi_wrapper : next_dlsym();
    /* The program must not find our wrapper for a function that it could not have found without us. */
    bool in_callers_scope = (handle == RTLD_DEFAULT || handle == RTLD_NEXT) && lookup_near(caller, name);
    return in_callers_scope || lookup_in(RTLD_NEXT, name) ? next_dlsym() : find_beyond_us;
}

/* We cannot search the scope of a library with RTLD_DEEPBIND. So it gets the real dlsym, and the record is
 * marked as incomplete if it looks up a recorded call. */
__attribute__((used)) dlsym_function *route_dlsym_in_own_scope(void *handle, const char *name)
{
    (void)handle;
    imports_note_name(name);
    if (name_is_c_call(name) && our_definition(name))
        state_set_flag(PROCESS_LOST_TRACK);
    return lookup_real_dlsym();
}

TRAMPOLINE(dlsym, route_dlsym, "")
TRAMPOLINE(dlsym_in_own_scope, route_dlsym_in_own_scope, ".hidden dlsym_in_own_scope\n")

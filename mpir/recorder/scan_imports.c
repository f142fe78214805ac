/* dlopen depends on its return address, so no code of ours can run after it. But compilers link start-up and
 * exit code into every library, which refers to __gmon_start__ and __cxa_finalize. We define both: the first
 * tells us of a new library, and the second shows its scope. */
#include "mpir/recorder/scan_imports.h"

#include "mpir/recorder/dlsym_wrapper.h"
#include "mpir/recorder/elf_image.h"
#include "mpir/recorder/paths/loaded_code.h"
#include "mpir/recorder/paths/path_tree.h"
#include "mpir/recorder/private_stack.h"
#include "mpir/recorder/state.h"
#include "mpir/recorder/symbol_lookup.h"
#include "mpir/recorder/symbol_names.h"

#include <dlfcn.h>
#include <stdatomic.h>

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
EXPORTED void __gmon_start__(void);
EXPORTED void __cxa_finalize(void *library);
extern HIDDEN const Elf64_Ehdr __ehdr_start;
extern HIDDEN const char _end[];
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

static _Atomic unsigned long long loads_scanned, openings;
static atomic_bool program_uses_bindings, bindings_bypass_us;

static bool is_ours(const void *address)
{
    return (uintptr_t)address >= (uintptr_t)&__ehdr_start && (uintptr_t)address < (uintptr_t)_end;
}

struct definition_search {
    const char *name;
    bool in_ours;
};

static int find_definition(struct dl_phdr_info *info, size_t size, void *data)
{
    (void)size;
    const struct definition_search *search = data;
    struct elf_image image = elf_image_read(info);
    return is_ours(image.symbols) == search->in_ours && elf_image_defines(&image, search->name);
}

static bool we_define(const char *name)
{
    return dl_iterate_phdr(find_definition, &(struct definition_search){ name, true });
}

static bool another_defines(const char *name)
{
    return dl_iterate_phdr(find_definition, &(struct definition_search){ name, false });
}

/* Julia opens MPI's bindings with RTLD_DEEPBIND, and never calls them. */
static void note_bindings(atomic_bool *flag)
{
    *flag = true;
    if (program_uses_bindings && bindings_bypass_us)
        state_set_flag(PROCESS_LOST_TRACK);
}

void imports_note_name(const char *name)
{
    if (name_is_revoke(name))
        state_set_flag(PROCESS_MAY_REVOKE);
    if (name_is_binding(name))
        note_bindings(&program_uses_bindings);
}

enum library_kind { PROGRAM, BINDING, MPI_ITSELF };

static enum library_kind kind_of(const struct elf_image *image)
{
    const char *path = image->info->dlpi_name;
    if (path_is_mpi_component(path) || (path[0] && elf_image_defines(image, "PMPI_Init")))
        return MPI_ITSELF;
    bool is_binding = path_may_be_mpi(path) &&
                      (elf_image_defines(image, "pmpi_init_") || elf_image_defines(image, "pmpi_init_f08_") ||
                       elf_image_defines(image, "_ZN3MPI10COMM_WORLDE"));
    return is_binding ? BINDING : PROGRAM;
}

/* Whether a library looks for symbols among its own dependencies first, as with RTLD_DEEPBIND. */
enum symbol_scope { SCOPE_GLOBAL, SCOPE_OWN, SCOPE_UNKNOWN };

/* Calls may be bound lazily, but the reference to __cxa_finalize is bound at once, to us or to libc. */
static enum symbol_scope scope_of(const struct elf_image *image)
{
    struct import import;
    for (size_t position = 0; elf_image_next_import(image, &position, &import);)
        if (!import.is_call && name_equals(import.name, "__cxa_finalize") && *import.slot)
            return *import.slot == (void *)__cxa_finalize ? SCOPE_GLOBAL : SCOPE_OWN;
    return SCOPE_UNKNOWN;
}

/* A program can ask whether MPI has a function by a weak reference to it, as mpi4py's portable builds do. The
 * loader binds that to our wrapper even when MPI lacks the function. */
static void restore_weak_reference(const struct elf_image *image, const struct import *import)
{
    if (import->is_weak && !import->is_call && is_ours(*import->slot) &&
        (name_is_c_call(import->name) || name_is_binding(import->name)) && !another_defines(import->name))
        elf_image_set_slot(image, import->slot, NULL);
}

static bool may_bypass_us(const struct import *import)
{
    return name_is_c_call(import->name) && *import->slot && !is_ours(*import->slot) &&
           we_define(import->name);
}

static bool has_import(const struct elf_image *image, const char *name)
{
    struct import import;
    for (size_t position = 0; elf_image_next_import(image, &position, &import);)
        if (name_equals(import.name, name))
            return true;
    return false;
}

/* A garbage collector signals a thread, and scans from its stack pointer to the end of the stack that libc
 * reports. A sanitizer needs the address space for itself. */
static bool needs_threads_on_their_stacks(const struct elf_image *image)
{
    return elf_image_defines(image, "__sanitizer_set_report_path") ||
           (has_import(image, "pthread_getattr_np") && has_import(image, "pthread_kill"));
}

static void scan_library(const struct elf_image *image, bool is_at_start)
{
    enum library_kind kind = kind_of(image);
    enum symbol_scope scope = is_at_start ? SCOPE_GLOBAL : scope_of(image);
    if (needs_threads_on_their_stacks(image))
        private_stack_disable();
    struct import import;
    for (size_t position = 0; elf_image_next_import(image, &position, &import);) {
        bool bypasses = scope != SCOPE_GLOBAL && kind != MPI_ITSELF && may_bypass_us(&import);
        if (kind == PROGRAM && scope == SCOPE_OWN && name_equals(import.name, "dlsym"))
            bypasses = !elf_image_set_slot(image, import.slot, dlsym_in_own_scope);
        if (bypasses && kind == BINDING)
            note_bindings(&bindings_bypass_us);
        else if (bypasses)
            state_set_flag(PROCESS_LOST_TRACK);
        if (kind == PROGRAM)
            imports_note_name(import.name);
        if (kind == PROGRAM && import.is_call && name_is_in_capitals(import.name))
            note_bindings(&program_uses_bindings);
        restore_weak_reference(image, &import);
    }
}

struct scan_pass {
    unsigned long long loads, unloads, new_loads;
    size_t libraries_left;
};

static int count_library(struct dl_phdr_info *info, size_t size, void *data)
{
    (void)size;
    struct scan_pass *pass = data;
    *pass = (struct scan_pass){ info->dlpi_adds, info->dlpi_subs, info->dlpi_adds - loads_scanned,
                                pass->libraries_left + 1 };
    return pass->new_loads == 0;
}

/* New libraries are at the end of the list. Stops if that has changed since it was counted. */
static int scan_if_new(struct dl_phdr_info *info, size_t size, void *data)
{
    (void)size;
    struct scan_pass *pass = data;
    if (info->dlpi_adds != pass->loads || info->dlpi_subs != pass->unloads)
        return 1;
    if (pass->libraries_left-- <= pass->new_loads) {
        struct elf_image image = elf_image_read(info);
        loaded_code_note(info);
        path_tree_note_library(info);
        scan_library(&image, pass->new_loads == pass->loads);
    }
    if (pass->libraries_left == 0)
        loads_scanned = pass->loads;
    return 0;
}

static void scan_all_new(void)
{
    struct scan_pass pass;
    Dl_info unused;
    do {
        pass = (struct scan_pass){ 0 };
        if (dl_iterate_phdr(count_library, &pass))
            return;
        dladdr(&pass, &unused); /* waits for another thread's dlopen, which may still be relocating */
    } while (dl_iterate_phdr(scan_if_new, &pass));
}

void imports_expect_new(void)
{
    openings++;
}

/* Sanitizers and allocators call dlsym before any constructor has run, when little else works. We also avoid
 * the lock of the loader's list, which stays locked for ever in the child if another thread forks
 * meanwhile. */
void imports_scan_new(void)
{
    static THREAD_LOCAL unsigned long long openings_seen;
    unsigned long long latest = openings;
    if (loads_scanned == 0 || openings_seen == latest)
        return;
    openings_seen = latest;
    scan_all_new();
}

bool imports_are_notified(void)
{
    return is_ours(lookup_global("__gmon_start__"));
}

/* Each library calls this before its constructors, when all that are loaded with it have been relocated. */
void __gmon_start__(void) // NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
{
    scan_all_new();
}

typedef void finalizer(void *library);

static finalizer *next_finalizer(void)
{
    static finalizer *_Atomic next;
    if (!next)
        next = (finalizer *)lookup_in(RTLD_NEXT, "__cxa_finalize");
    return next;
}

void __cxa_finalize(void *library) // NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
{
    next_finalizer()(library);
}

__attribute__((constructor)) static void scan_at_start(void)
{
    next_finalizer(); /* a lookup while the process exits could wait for another thread */
    scan_all_new();
    private_stack_enable();
}

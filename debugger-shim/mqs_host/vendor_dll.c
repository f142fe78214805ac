#include "mqs_host/vendor_dll.h"

#include "common/install_paths.h"
#include "target/memory.h"
#include "target/symbols.h"

enum { MAX_LOCATIONS = 16 };

static const char *dll_named_at(struct process *process, uint64_t address)
{
    char path[PATH_MAX];
    size_t size = memory_read_some(process_memory(process), address, path, sizeof path);
    if (!memchr(path, '\0', size) || path[0] != '/' || g_str_has_suffix(path, "/" QUEUE_LIBRARY))
        return NULL;
    return g_intern_string(path);
}

/* Open MPI lists the places where its DLL may be. */
static const char *first_location(struct process *process)
{
    uint64_t list, name;
    if (!process_find_symbol(process, "mpimsgq_dll_locations", &list) ||
        !process_read(process, list, &list, sizeof list))
        return NULL;
    for (size_t i = 0;
         i < MAX_LOCATIONS && process_read(process, list + i * sizeof name, &name, sizeof name) && name;
         i++) {
        const char *path = dll_named_at(process, name);
        if (path && g_file_test(path, G_FILE_TEST_EXISTS))
            return path;
    }
    return NULL;
}

const char *vendor_dll_find(struct process *process)
{
    const char *path = first_location(process);
    size_t count;
    const struct module *modules = process_modules(process, &count);
    /* The recorder's MPIR_dll_name hides the library's, so ask each binary in turn. */
    for (size_t i = 0; !path && i < count; i++) {
        uint64_t address;
        if (modules[i].keeps_queues && symbols_find(modules[i].binary, "MPIR_dll_name", &address))
            path = dll_named_at(process, modules[i].bias + address);
    }
    return path;
}

#include "mpir/recorder/pmpi_tools.h"

#include "mpir/recorder/symbol_lookup.h"

#include <execinfo.h>
#include <link.h>

enum { MAX_FRAMES = 12 };

struct tool_search {
    const void *address;
    struct pmpi_tool found;
};

static int find_address_range(struct dl_phdr_info *library, size_t size, void *data)
{
    (void)size;
    struct tool_search *search = data;
    struct pmpi_tool range = { .start = UINTPTR_MAX };
    for (const Elf64_Phdr *part = library->dlpi_phdr; part < library->dlpi_phdr + library->dlpi_phnum;
         part++) {
        if (part->p_type != PT_LOAD)
            continue;
        if (range.start == UINTPTR_MAX)
            range.start = library->dlpi_addr + part->p_vaddr;
        range.end = library->dlpi_addr + part->p_vaddr + part->p_memsz;
    }
    if (!pmpi_tool_contains(range, search->address))
        return 0;
    /* A profiler that is linked into the executable cannot be told from the program. */
    if (library->dlpi_name[0])
        search->found = range;
    return 1;
}

struct pmpi_tool pmpi_tool_ahead_of(const char *symbol)
{
    struct tool_search search = { .address = lookup_global(symbol + (symbol[0] == 'P')) };
    if (!lookup_is_ours(search.address))
        dl_iterate_phdr(find_address_range, &search);
    return search.found;
}

void *pmpi_tool_caller(struct pmpi_tool profiler, void *return_address)
{
    void *frames[MAX_FRAMES];
    int count = backtrace(frames, MAX_FRAMES);
    for (int i = 1; i < count; i++)
        if (pmpi_tool_contains(profiler, frames[i - 1]) && !pmpi_tool_contains(profiler, frames[i]))
            return frames[i];
    return return_address;
}

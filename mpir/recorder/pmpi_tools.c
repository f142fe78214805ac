#include "mpir/recorder/pmpi_tools.h"

#include "mpir/recorder/real_dlsym.h"

#include <execinfo.h>
#include <link.h>

enum { MAX_FRAMES = 12 };

struct search {
    const void *address;
    struct profiler found;
};

static int find_span(struct dl_phdr_info *library, size_t size, void *data)
{
    (void)size;
    struct search *search = data;
    struct profiler span = { .start = UINTPTR_MAX };
    for (const Elf64_Phdr *part = library->dlpi_phdr; part < library->dlpi_phdr + library->dlpi_phnum;
         part++) {
        if (part->p_type != PT_LOAD)
            continue;
        if (span.start == UINTPTR_MAX)
            span.start = library->dlpi_addr + part->p_vaddr;
        span.end = library->dlpi_addr + part->p_vaddr + part->p_memsz;
    }
    if (!profiler_holds(span, search->address))
        return 0;
    /* A profiler that is linked into the executable cannot be told from the program. */
    if (library->dlpi_name[0])
        search->found = span;
    return 1;
}

struct profiler profiler_ahead_of(const char *symbol)
{
    struct search search = { .address = lookup_global(symbol + (symbol[0] == 'P')) };
    if (!lookup_is_ours(search.address))
        dl_iterate_phdr(find_span, &search);
    return search.found;
}

void *profiler_caller(struct profiler profiler, void *return_address)
{
    void *frames[MAX_FRAMES];
    int count = backtrace(frames, MAX_FRAMES);
    for (int i = 1; i < count; i++)
        if (profiler_holds(profiler, frames[i - 1]) && !profiler_holds(profiler, frames[i]))
            return frames[i];
    return return_address;
}

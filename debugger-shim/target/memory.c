#include "target/memory.h"

#include "target/core.h"

#include <sys/uio.h>

enum { PAGE_BYTES = 4096, CACHED_PAGES = 127 }; /* a prime, so that aligned pools spread over the slots */

struct cached_page {
    uint64_t address;
    bool readable;
    char bytes[PAGE_BYTES];
};

size_t memory_read_some(const struct memory *memory, uint64_t address, void *buffer, size_t size)
{
    if (memory->core)
        return core_read_some(memory->core, address, buffer, size);
    struct iovec local = { buffer, size }, remote = { (void *)address, size };
    ssize_t count = process_vm_readv(memory->tid, &local, 1, &remote, 1, 0);
    return MAX(count, 0);
}

static const struct cached_page *page_at(struct memory *memory, uint64_t address)
{
    struct cached_page **slot = &memory->pages[address / PAGE_BYTES % CACHED_PAGES];
    if (*slot && (*slot)->address == address)
        return *slot;
    if (!*slot)
        *slot = g_new(struct cached_page, 1);
    (*slot)->address = address;
    (*slot)->readable = memory_read_some(memory, address, (*slot)->bytes, PAGE_BYTES) == PAGE_BYTES;
    return *slot;
}

bool memory_read(struct memory *memory, uint64_t address, void *buffer, size_t size)
{
    if (!memory->pages || size >= PAGE_BYTES)
        return memory_read_some(memory, address, buffer, size) == size;
    for (size_t done = 0; done < size;) {
        size_t within = (address + done) % PAGE_BYTES;
        size_t count = MIN(size - done, PAGE_BYTES - within);
        const struct cached_page *page = page_at(memory, address + done - within);
        if (!page->readable)
            return false;
        memcpy((char *)buffer + done, page->bytes + within, count);
        done += count;
    }
    return true;
}

void memory_set_caching(struct memory *memory, bool caching)
{
    for (size_t i = 0; memory->pages && i < CACHED_PAGES; i++)
        g_free(memory->pages[i]);
    g_free(memory->pages);
    memory->pages = caching ? g_new0(struct cached_page *, CACHED_PAGES) : NULL;
}

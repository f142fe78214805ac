#include "target/memory.h"

#include "target/core.h"

enum { PAGE_BYTES = 4096, PAGES_READ_AHEAD = 4 };
enum { CACHED_PAGES = 127 }; /* a prime, so that aligned pools spread over the slots */

enum page_state { PAGE_UNKNOWN, PAGE_READ, PAGE_UNREADABLE };

/* One rank is read at a time, so all share it, and its memory is faulted in once. */
static struct {
    const struct memory *_Atomic owner; /* other threads may read other processes meanwhile */
    bool has_lost_reads; /* something that was read is not among the pages */
    uint64_t numbers[CACHED_PAGES];
    enum page_state states[CACHED_PAGES];
    char pages[CACHED_PAGES][PAGE_BYTES];
} cache;

static size_t read_some(const struct memory *memory, uint64_t address, void *buffer, size_t size)
{
    if (memory->core)
        return core_read_some(memory->core, address, buffer, size);
    struct iovec local = { buffer, size }, remote = { (void *)address, size };
    ssize_t count = process_vm_readv(memory->tid, &local, 1, &remote, 1, 0);
    return MAX(count, 0);
}

size_t memory_read_some(const struct memory *memory, uint64_t address, void *buffer, size_t size)
{
    if (cache.owner == memory)
        cache.has_lost_reads = true;
    return read_some(memory, address, buffer, size);
}

size_t memory_read_scattered(const struct memory *memory, const struct iovec *pieces, size_t count,
                             void *buffer)
{
    if (cache.owner == memory)
        cache.has_lost_reads = true;
    struct iovec local = { buffer, 0 };
    for (size_t i = 0; i < count; i++)
        local.iov_len += pieces[i].iov_len;
    ssize_t left = process_vm_readv(memory->tid, &local, 1, pieces, count, 0);
    size_t read_count = 0;
    while (read_count < count && left >= (ssize_t)pieces[read_count].iov_len)
        left -= (ssize_t)pieces[read_count++].iov_len;
    return read_count;
}

static bool is_cached(uint64_t number)
{
    return cache.states[number % CACHED_PAGES] != PAGE_UNKNOWN &&
           cache.numbers[number % CACHED_PAGES] == number;
}

/* NULL for a page that cannot be read. */
static const char *page_at(const struct memory *memory, uint64_t number)
{
    size_t slot = number % CACHED_PAGES;
    if (!is_cached(number)) {
        bool in_sequence = is_cached(number - 1) && is_cached(number - 2);
        size_t wanted = in_sequence ? MIN(PAGES_READ_AHEAD, CACHED_PAGES - slot) : 1;
        size_t read = read_some(memory, number * PAGE_BYTES, cache.pages[slot], wanted * PAGE_BYTES);
        for (size_t i = 0; i < wanted; i++) {
            cache.has_lost_reads |= cache.states[slot + i] != PAGE_UNKNOWN;
            cache.numbers[slot + i] = number + i;
            cache.states[slot + i] = i < read / PAGE_BYTES ? PAGE_READ
                                     : i == 0              ? PAGE_UNREADABLE
                                                           : PAGE_UNKNOWN;
        }
    }
    return cache.states[slot] == PAGE_READ ? cache.pages[slot] : NULL;
}

bool memory_read(struct memory *memory, uint64_t address, void *buffer, size_t size)
{
    if (cache.owner != memory || size >= PAGE_BYTES)
        return memory_read_some(memory, address, buffer, size) == size;
    for (size_t done = 0; done < size;) {
        size_t within = (address + done) % PAGE_BYTES;
        size_t count = MIN(size - done, PAGE_BYTES - within);
        const char *page = page_at(memory, (address + done) / PAGE_BYTES);
        if (!page)
            return false;
        memcpy((char *)buffer + done, page + within, count);
        done += count;
    }
    return true;
}

void memory_set_caching(struct memory *memory, bool caching)
{
    cache.owner = caching && !memory->core ? memory : NULL;
    cache.has_lost_reads = false;
    memset(cache.states, 0, sizeof cache.states);
}

bool memory_cache_is_current(const struct memory *memory)
{
    enum { MAX_PAGES = 32 };
    static char now[MAX_PAGES][PAGE_BYTES];
    struct iovec pages[MAX_PAGES];
    size_t slots[MAX_PAGES], count = 0;
    if (cache.owner != memory || cache.has_lost_reads)
        return memory->core;
    for (size_t slot = 0; slot < CACHED_PAGES; slot++) {
        if (cache.states[slot] == PAGE_UNKNOWN)
            continue;
        if (cache.states[slot] == PAGE_UNREADABLE || count == MAX_PAGES)
            return false;
        slots[count] = slot;
        pages[count++] = (struct iovec){ (void *)(cache.numbers[slot] * PAGE_BYTES), PAGE_BYTES };
    }
    bool is_same = memory_read_scattered(memory, pages, count, now) == count;
    for (size_t i = 0; is_same && i < count; i++)
        is_same = memcmp(now[i], cache.pages[slots[i]], PAGE_BYTES) == 0;
    return is_same;
}

/* A process's memory, live or in a core. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>
#include <sys/uio.h>

struct memory {
    pid_t tid; /* of any thread that lives */
    struct core *core; /* NULL for a live process */
};

/* Reads up to the first unreadable page, bypassing the cache. Returns how many bytes were read. */
size_t memory_read_some(const struct memory *memory, uint64_t address, void *buffer, size_t size);

bool memory_read(struct memory *memory, uint64_t address, void *buffer, size_t size);

/* Reads at most IOV_MAX pieces of a live process into one buffer with one system call, bypassing the cache.
 * Returns how many pieces were read before the first that failed. */
size_t memory_read_scattered(const struct memory *memory, const struct iovec *pieces, size_t count,
                             void *buffer);

/* The page cache makes many small reads cheap, but is valid only while the process does not run. Only one
 * process is cached at a time. */
void memory_set_caching(struct memory *memory, bool caching);

/* Whether all that was read since caching began still has the same contents, as one system call shows. False
 * also if too much was read to tell. Call it once, before caching ends. */
bool memory_cache_is_current(const struct memory *memory);

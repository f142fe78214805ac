/* Reads a live process's mappings, and opens exactly the files behind them. */
#pragma once

#include "target/binary_private.h"
#include "target/memory.h"

struct mapping {
    uint64_t start;
    uint64_t end;
    uint64_t offset;
    struct file_id file;
    bool executable;
    const char *path; /* interned; NULL unless the mapping is executable and of a file or the vDSO */
};

/* Returns the path, interned, without the " (deleted)" that the kernel adds to a removed or replaced file. */
const char *maps_strip_deleted(const char *path);

/* Returns struct mapping, by address: none for a thread that has exited. NULL, with errno, on failure. */
GArray *maps_read(pid_t tid);

/* The binary behind an executable mapping, or NULL. It is never a newer file of the same name. */
struct binary *maps_open_binary(struct binary_cache *cache, const struct memory *memory, const GArray *maps,
                                const struct mapping *code);

/* Whether the ELF headers of the program's own libraries, in memory, still match the files that we have open.
 * The headers include the segments' sizes and the build id. */
bool maps_headers_match(const struct memory *memory, const GArray *modules);

/* A live process's mappings, and the very files behind them. */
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

/* Interned, and without the mark that the kernel puts on a file that was deleted or replaced. */
const char *maps_strip_deleted(const char *path);

/* Returns struct mapping, by address: none for a thread that has exited. NULL, with errno, on failure. */
GArray *maps_read(pid_t tid);

/* The binary behind an executable mapping, or NULL. It is never a newer file of the same name. */
struct binary *maps_open_binary(struct binary_cache *cache, const struct memory *memory, const GArray *maps,
                                const struct mapping *code);

/* Whether each struct module of the program's own still starts as its file does, with its segments' sizes and
 * its build id. */
bool maps_headers_match(const struct memory *memory, const GArray *modules);

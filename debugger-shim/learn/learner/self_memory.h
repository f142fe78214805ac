/* The learner's own process, as a target for the DLL's code. It has symbols, but no types. */
#pragma once

#include "mqd/debugger.h"

extern const struct debuggee self;

void self_init(void);

/* Call it after anything that may map or unmap memory. */
void self_invalidate_pages(void);

/* Loads a library for good, or gives up. */
void self_load(const char *path);

/* From any library that is loaded, but never from the learner itself. NULL when there is none. */
void *self_symbol(const char *name);

/* A number of 1 to 8 bytes, or 0 where there is no data. */
uint64_t peek(uint64_t address, size_t size);

struct address_range {
    uint64_t start, size;
};

static inline bool range_contains(struct address_range range, uint64_t address)
{
    return address - range.start < range.size;
}

/* The writable data of the MPI library. */
struct address_range self_library_data(void);

/* Safe access to the learner's own memory and symbols. As a debuggee for the DLL's code, it has no types. */
#pragma once

#include "mqd/debugger.h"

extern const struct debuggee self;

void self_init(void);

/* Call it after anything that may map or unmap memory. */
void self_invalidate_pages(void);

/* Loads a library permanently, or fails. */
void self_load(const char *path);

/* These search every loaded library, but not the learner. Without a match, the first returns NULL and the
 * second fails. */
void *self_symbol(const char *name);
void *self_required_symbol(const char *name);

/* Reads a number of 1 to 8 bytes. Returns 0 for an address that is unmapped or in the MPI library's code. */
uint64_t peek(uint64_t address, size_t size);
#define peek_word(address) peek(address, sizeof(uint64_t))

struct address_range {
    uint64_t start, size;
};

static inline bool range_contains(struct address_range range, uint64_t address)
{
    return address - range.start < range.size;
}

/* The writable data of the MPI library. */
struct address_range self_library_data(void);

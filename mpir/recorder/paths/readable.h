/* Reads words at addresses that a damaged stack or a strange interpreter may have made up. */
#pragma once

#include "mpir/recorder/compiler.h"

#include <stdbool.h>
#include <stdint.h>

enum { READABLE_PAGE_BYTES = 4096, READABLE_SLOTS = 256 };

/* The pages that the kernel has confirmed, each by its last word. The second row has those that were
 * displaced from the first. */
extern HIDDEN uintptr_t readable_pages[2][READABLE_SLOTS];

/* Asks the kernel each time, for an address that may have been unmapped since it was last read. */
bool is_readable_now(uintptr_t address);

bool readable_confirm(uintptr_t address);

/* An address that is not aligned keeps its low bits, and so matches no page. */
static inline uintptr_t readable_last_word(uintptr_t address)
{
    return address | (READABLE_PAGE_BYTES - sizeof(uintptr_t));
}

/* Returns whether an aligned word can be read. It needs the lock. */
static inline bool is_readable(uintptr_t address)
{
    return LIKELY(readable_pages[0][address / READABLE_PAGE_BYTES % READABLE_SLOTS] ==
                  readable_last_word(address)) ||
           readable_confirm(address);
}

/* Returns 0 for a word that is not aligned, or cannot be read. */
static inline uintptr_t readable_word(uintptr_t address)
{
    return is_readable(address) ? *(const uintptr_t *)address : 0;
}

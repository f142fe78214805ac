/* Guards a walk along a linked list in a rank's memory, which may be corrupt. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { MAX_LIST_LENGTH = 1 << 21 };

/* A zeroed guard starts a new walk. */
struct list_guard {
    uint64_t steps;
    uint64_t checkpoint;
};

/* Returns false at NULL, in a cycle and past MAX_LIST_LENGTH. This is Brent's method: the checkpoint moves at
 * each power of two, so a walk in a cycle comes back to it. */
static inline bool list_guard_step(struct list_guard *guard, uint64_t node)
{
    if (!node || node == guard->checkpoint || ++guard->steps > MAX_LIST_LENGTH)
        return false;
    if ((guard->steps & (guard->steps - 1)) == 0)
        guard->checkpoint = node;
    return true;
}

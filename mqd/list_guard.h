/* Bounds a walk along a rank's pointers. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { MAX_LIST_LENGTH = 1 << 21 };

/* All zeroes is a new one. */
struct list_guard {
    uint64_t steps;
    uint64_t checkpoint;
};

/* False at NULL, in a cycle and past MAX_LIST_LENGTH. This is Brent's method: a walk in a cycle comes back to
 * the landmark, which moves ever more rarely. */
static inline bool list_guard_step(struct list_guard *guard, uint64_t node)
{
    if (!node || node == guard->checkpoint || ++guard->steps > MAX_LIST_LENGTH)
        return false;
    if ((guard->steps & (guard->steps - 1)) == 0)
        guard->checkpoint = node;
    return true;
}

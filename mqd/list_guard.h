/* Bounds a walk along a rank's pointers. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { MAX_LIST_LENGTH = 1 << 21 };

/* All zeroes is a new one. */
struct walk {
    uint64_t steps;
    uint64_t landmark;
};

/* False at NULL, in a cycle and past MAX_LIST_LENGTH. This is Brent's method: a walk in a cycle comes back to
 * the landmark, which moves ever more rarely. */
static inline bool walk_step(struct walk *walk, uint64_t node)
{
    if (!node || node == walk->landmark || ++walk->steps > MAX_LIST_LENGTH)
        return false;
    if ((walk->steps & (walk->steps - 1)) == 0)
        walk->landmark = node;
    return true;
}

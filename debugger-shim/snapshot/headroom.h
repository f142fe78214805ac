/* GLib aborts when memory runs out, so a reader whose input decides how much it takes asks beforehand. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define HEADROOM_LACKING "needs more memory than there is; open it on a larger machine"

/* All zeroes is a reader that has taken nothing. */
struct headroom {
    size_t taken, next_check;
    bool is_lacking;
};

/* Whether there is room for `bytes` more, and for as much again as has been taken, which covers what the
 * allocator adds and the arrays that double. */
static inline bool headroom_take(struct headroom *room, size_t bytes)
{
    enum { GROWTH_BETWEEN_CHECKS = 8, LEAST_BETWEEN_CHECKS = 1 << 20 };
    room->taken += bytes;
    if (room->taken > room->next_check + LEAST_BETWEEN_CHECKS) {
        void *trial = g_try_malloc(room->taken + bytes);
        room->is_lacking |= !trial;
        g_free(trial);
        room->next_check = room->taken + room->taken / GROWTH_BETWEEN_CHECKS;
    }
    return !room->is_lacking;
}

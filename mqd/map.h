/* A hash table in the debugger's memory, from numbers to positions in some array. All zeroes is an empty one.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct map {
    struct map_slot *slots;
    size_t count;
    size_t capacity;
};

/* Replaces the key's earlier position. False without memory. */
bool map_put(struct map *map, uint64_t key, size_t position);
bool map_get(const struct map *map, uint64_t key, size_t *ret);
void map_clear(struct map *map);

/* A hash table from numbers to array positions. A zeroed one is empty. vector.h says why it is not GLib's. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct map {
    struct map_slot *slots;
    size_t count;
    size_t capacity;
};

/* Replaces any earlier position of the key. Returns false when memory has run out. */
bool map_put(struct map *map, uint64_t key, size_t position);
bool map_get(const struct map *map, uint64_t key, size_t *ret);
void map_clear(struct map *map);

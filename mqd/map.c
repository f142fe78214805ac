#include "mqd/map.h"

#include "mqd/debugger.h"
#include "mqd/record.h"

struct map_slot {
    uint64_t key;
    size_t position; /* plus 1, so that 0 is a free slot */
};

static struct map_slot *slot_for(const struct map *map, uint64_t key)
{
    size_t index = record_hash(key) & (map->capacity - 1);
    while (map->slots[index].position && map->slots[index].key != key)
        index = (index + 1) & (map->capacity - 1);
    return &map->slots[index];
}

static bool grow(struct map *map)
{
    struct map larger = { .count = map->count, .capacity = map->capacity ? 2 * map->capacity : 16 };
    larger.slots = debugger_allocate(larger.capacity * sizeof *larger.slots);
    if (!larger.slots)
        return false;
    for (size_t i = 0; i < map->capacity; i++)
        if (map->slots[i].position)
            *slot_for(&larger, map->slots[i].key) = map->slots[i];
    map_clear(map);
    *map = larger;
    return true;
}

bool map_put(struct map *map, uint64_t key, size_t position)
{
    if (2 * map->count >= map->capacity && !grow(map))
        return false;
    struct map_slot *slot = slot_for(map, key);
    map->count += !slot->position;
    *slot = (struct map_slot){ key, position + 1 };
    return true;
}

bool map_get(const struct map *map, uint64_t key, size_t *ret)
{
    size_t position = map->capacity ? slot_for(map, key)->position : 0;
    if (position)
        *ret = position - 1;
    return position;
}

void map_clear(struct map *map)
{
    debugger_free(map->slots);
    *map = (struct map){ 0 };
}

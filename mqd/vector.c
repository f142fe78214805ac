#include "mqd/vector.h"

#include "mqd/debugger.h"

#include <string.h>

void *vector_push(struct vector *vector, size_t item_size)
{
    if (vector->count == vector->capacity) {
        size_t capacity = vector->capacity ? 2 * vector->capacity : 8;
        void *items = debugger->mqs_malloc_fp(capacity * item_size); /* not zeroed, to save page faults */
        if (!items)
            return NULL;
        if (vector->count)
            memcpy(items, vector->items, vector->count * item_size);
        debugger_free(vector->items);
        vector->items = items;
        vector->capacity = capacity;
    }
    return memset((char *)vector->items + vector->count++ * item_size, 0, item_size);
}

void *vector_append(struct vector *vector, const void *item, size_t item_size)
{
    void *added = vector_push(vector, item_size);
    return added ? memcpy(added, item, item_size) : NULL;
}

bool vector_reset(struct vector *vector, size_t item_size, size_t count)
{
    vector_clear(vector);
    void *items = debugger->mqs_malloc_fp(count * item_size);
    if (items)
        *vector = (struct vector){ items, count, count };
    return items;
}

void vector_clear(struct vector *vector)
{
    debugger_free(vector->items);
    *vector = (struct vector){ 0 };
}

static uint64_t key_of(const char *item)
{
    uint64_t key;
    memcpy(&key, item, sizeof key);
    return key;
}

static void merge(const char *left, const char *middle, const char *end, size_t item_size, char *out)
{
    for (const char *right = middle; left < middle || right < end; out += item_size) {
        const char **lesser =
            right == end || (left < middle && key_of(left) <= key_of(right)) ? &left : &right;
        memcpy(out, *lesser, item_size);
        *lesser += item_size;
    }
}

/* This is a merge sort, because qsort is unstable and allocates without the debugger's callback. */
bool vector_sort(struct vector *vector, size_t item_size)
{
    size_t size = vector->count * item_size, sorted = item_size;
    char *from = vector->items;
    while (sorted < size && key_of(from + sorted - item_size) <= key_of(from + sorted))
        sorted += item_size;
    if (sorted >= size)
        return true;
    char *to = debugger_allocate(size);
    if (!to)
        return false;
    for (size_t width = item_size; width < size; width *= 2) {
        for (size_t start = 0; start < size; start += 2 * width) {
            size_t middle = start + width < size ? start + width : size;
            size_t end = middle + width < size ? middle + width : size;
            merge(from + start, from + middle, from + end, item_size, to + start);
        }
        char *merged = to;
        to = from;
        from = merged;
    }
    debugger_free(to);
    *vector = (struct vector){ from, vector->count, vector->count };
    return true;
}

void *vector_find(const struct vector *vector, size_t item_size, uint64_t key)
{
    char *items = vector->items;
    size_t low = 0;
    for (size_t high = vector->count; low < high;) {
        size_t middle = (low + high) / 2;
        if (key_of(items + middle * item_size) < key)
            low = middle + 1;
        else
            high = middle;
    }
    return low < vector->count && key_of(items + low * item_size) == key ? items + low * item_size : NULL;
}

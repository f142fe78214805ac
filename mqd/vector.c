#include "mqd/vector.h"

#include "mqd/debugger.h"

#include <string.h>

void *vector_push(struct vector *vector, size_t item_size)
{
    if (vector->count == vector->capacity) {
        size_t capacity = vector->capacity ? 2 * vector->capacity : 8;
        void *items = debugger_allocate(capacity * item_size);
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

void vector_clear(struct vector *vector)
{
    debugger_free(vector->items);
    *vector = (struct vector){ 0 };
}

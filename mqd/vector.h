/* A growing array in the debugger's memory. All zeroes is an empty one. */
#pragma once

#include <stddef.h>

struct vector {
    void *items;
    size_t count;
    size_t capacity;
};

/* Returns the new, zeroed item, or NULL when memory has run out. Earlier items may move. */
void *vector_push(struct vector *vector, size_t item_size);
void vector_clear(struct vector *vector);

#define VECTOR_AT(vector, type, index) (&((type *)(vector).items)[index])

/* A growing array. A zeroed one is empty. The DLL cannot use GLib's containers: it runs inside other people's
 * debuggers, so it links only libc, and must allocate through the debugger's callback. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct vector {
    void *items;
    size_t count;
    size_t capacity;
};

/* Returns the new, zeroed item, or NULL when memory has run out. Earlier items may move. */
void *vector_push(struct vector *vector, size_t item_size);

/* The same, but the new item is a copy of `item`. */
void *vector_append(struct vector *vector, const void *item, size_t item_size);

/* Sets the count, and leaves the items undefined. False when memory has run out. */
bool vector_reset(struct vector *vector, size_t item_size, size_t count);
void vector_clear(struct vector *vector);

/* Sorts items stably by the uint64_t with which each starts. Returns false when memory has run out. */
bool vector_sort(struct vector *vector, size_t item_size);

/* The first item of a sorted vector with that key, or NULL. */
void *vector_find(const struct vector *vector, size_t item_size, uint64_t key);

#define VECTOR_AT(vector, type, index) (&((type *)(vector).items)[index])

/* The loop's body must not add to the vector. */
#define VECTOR_FOR_EACH(type, item, vector) \
    for (__typeof__(type) *(item) = (vector).items; \
         (item) && (item) < VECTOR_AT(vector, type, (vector).count); (item)++)

/* Arrays of every kind: C's, Fortran's with their descriptors, and std::vector. */
#pragma once

#include "variables/object.h"

enum { MAX_DIMENSIONS = 15 };

struct dimension {
    int64_t lower;
    int64_t count; /* -1 when it is unknown, as for an assumed size */
    uint64_t stride; /* in bytes */
};

struct array {
    struct object first; /* the first element, or why there is none */
    bool is_fortran; /* the first index varies fastest */
    int rank;
    struct dimension dimensions[MAX_DIMENSIONS];
};

/* Returns false if the object is no array. */
bool array_of(const struct object *object, struct array *ret);

/* Applies the first of the indexes that are left. */
void array_index(struct array *array, int64_t index);

/* The length of a Fortran string, or -1 if it is unknown. */
int64_t array_string_length(const struct object *string);

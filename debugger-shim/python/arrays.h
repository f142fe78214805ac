/* NumPy's arrays of numbers. */
#pragma once

#include "python/numbers.h"

enum { PYTHON_MAX_DIMENSIONS = 16 };

/* An array, or the part of one that some indexes have picked. */
struct python_array {
    const struct number_type *type;
    uint64_t data;
    int dimensions;
    int64_t shape[PYTHON_MAX_DIMENSIONS];
    int64_t strides[PYTHON_MAX_DIMENSIONS];
};

/* Returns false for any other object, and for an array of other things or in the other byte order. */
bool python_array_read(const struct python *python, uint64_t object, struct python_array *ret);

/* Takes away the first dimension. The index must lie within it. */
struct python_array python_array_at(const struct python_array *array, int64_t index);

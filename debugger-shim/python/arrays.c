#include "python/arrays.h"

#include "python/object.h"

/* These are the same in NumPy 1 and 2. */
enum { ARRAY_DATA = 16, ARRAY_DIMENSIONS = 24, ARRAY_SHAPE = 32, ARRAY_STRIDES = 40, ARRAY_DTYPE = 56 };
enum { DTYPE_SCALAR_TYPE = 16, DTYPE_BYTE_ORDER = 26 };

/* A derived class, such as a masked array, may mean something else by its data. */
bool python_array_read(const struct python *python, uint64_t object, struct python_array *ret)
{
    g_autofree char *type_name = python_type_name(python, python_type_of(python, object));
    if (g_strcmp0(type_name, "numpy.ndarray") != 0)
        return false;
    uint64_t dtype = python_word(python, object + ARRAY_DTYPE);
    *ret = (struct python_array){ .type = python_number_type(python,
                                                             python_word(python, dtype + DTYPE_SCALAR_TYPE)),
                                  .data = python_word(python, object + ARRAY_DATA),
                                  .dimensions = python_int32(python, object + ARRAY_DIMENSIONS) };
    size_t size = ret->dimensions * sizeof *ret->shape;
    return ret->type && python_byte(python, dtype + DTYPE_BYTE_ORDER) != '>' && ret->dimensions >= 0 &&
           ret->dimensions <= PYTHON_MAX_DIMENSIONS &&
           process_read(python->process, python_word(python, object + ARRAY_SHAPE), ret->shape, size) &&
           process_read(python->process, python_word(python, object + ARRAY_STRIDES), ret->strides, size);
}

struct python_array python_array_at(const struct python_array *array, int64_t index)
{
    struct python_array part = { .type = array->type,
                                 .data = array->data + (uint64_t)index * (uint64_t)array->strides[0],
                                 .dimensions = array->dimensions - 1 };
    memcpy(part.shape, array->shape + 1, part.dimensions * sizeof *part.shape);
    memcpy(part.strides, array->strides + 1, part.dimensions * sizeof *part.strides);
    return part;
}

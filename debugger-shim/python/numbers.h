/* Writes Python's and NumPy's numbers as Python prints them. */
#pragma once

#include "python/interpreter.h"
#include "snapshot/variable.h"

/* How a number of a fixed size lies in memory. */
struct number_type {
    const char *name; /* of its Python type */
    char kind; /* NumPy's letter: b, i, u, f or c */
    size_t size;
};

/* Returns NULL unless the type is float, complex, one of NumPy's numbers, or derived from one. */
const struct number_type *python_number_type(const struct python *python, uint64_t type);

/* These return false, and append nothing, if there is no such number. The second also takes None. */
bool python_append_raw_number(const struct python *python, const struct number_type *type, uint64_t address,
                              GString *text, enum variable_kind *kind_ret);
bool python_append_scalar(const struct python *python, uint64_t object, GString *text,
                          enum variable_kind *kind_ret);

/* Writes an object much as repr() does, but shortened, and without running any of its code. */
#pragma once

#include "python/arrays.h"

/* Both append to `text`, and return the kind of the value. */
enum variable_kind python_append_repr(const struct python *python, uint64_t object, GString *text);
enum variable_kind python_append_array(const struct python *python, const struct python_array *array,
                                       GString *text);

/* Names the compiled function that Python code has called, such as mpi4py's allreduce. The name comes from
 * the PyMethodDef that points to the native function, so it needs no symbols. */
#pragma once

#include "python/native_stack.h"

/* Looks at the native frames from `first` up to the one that evaluates `caller`. Returns the name, interned,
 * and stores the binary that has the function. Returns NULL if there is none, or any doubt. */
const char *python_methods_find_callee(const struct python *python, const struct native_stack *stack,
                                       size_t first, const struct python_frame *caller,
                                       struct binary **binary_ret);

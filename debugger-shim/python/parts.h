/* Follows the attributes and indexes of a name such as `self.cells[3]`, without running any code. */
#pragma once

#include "python/interpreter.h"
#include "snapshot/variable.h"
#include "snapshot/variable_path.h"

/* Appends the part of the object that the path's steps lead to, or why there is none, and returns its kind.
 */
enum variable_kind python_append_part(const struct python *python, uint64_t object,
                                      const struct variable_path *path, GString *text);

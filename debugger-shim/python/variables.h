/* Reads the variables of Python frames. No rank need be stopped: a value is kept only if two reads agree, and
 * if its frame is still there afterwards. */
#pragma once

#include "python/dict.h"
#include "python/sample.h"
#include "snapshot/variable.h"
#include "snapshot/variable_path.h"

enum python_scope { PYTHON_LOCALS, PYTHON_GLOBALS };

/* Returns the frame's variables, or its module's, as struct python_entry. */
GArray *python_frame_entries(const struct python *python, const struct python_frame *frame,
                             enum python_scope scope);

/* Appends a few dozen at most of the numbers, Booleans and Nones of the frame or its module as struct
 * variable, and as many from the attributes of the objects there. None is VARIABLE_OTHER. The variables of a
 * module's own frame are its globals. */
void python_frame_scalars(struct python *python, const struct python_stack *stack,
                          const struct python_frame *frame, enum python_scope scope, GArray *variables);

/* Looks among the frame's own variables, or the globals of its module. Returns false if the name is not
 * there, or the path has another scope. A part that cannot be reached gives VARIABLE_UNREADABLE. */
bool python_frame_find(struct python *python, const struct python_stack *stack,
                       const struct python_frame *frame, enum python_scope scope,
                       const struct variable_path *path, struct variable *ret);

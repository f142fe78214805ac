/* Reads the variables of C, C++ and Fortran code, after the rank has been resumed. Locals come from the copy
 * of its stack, and the rest from its memory. */
#pragma once

#include "snapshot/variable_path.h"
#include "variables/user_frames.h"

/* Appends a bounded number of scalars to an array of struct variable: those of the frames, then the global
 * ones of their source files. */
void variables_read_scalars(const struct user_frames *frames, GArray *variables);

/* These return false if there is no such name. The first looks at what the frames see, from the innermost
 * outwards. The second looks through all the debug info of the program, which can be slow. */
bool variables_read_visible(const struct user_frames *frames, const struct variable_path *path,
                            struct variable *ret);
bool variables_read_global(const struct user_frames *frames, const struct variable_path *path,
                           struct variable *ret);

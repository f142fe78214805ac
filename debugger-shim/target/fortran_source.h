/* Finds the ends of Fortran's statements and procedures, in free or fixed form. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Returns the last line of the statement that begins at a line. Lines count from 1. */
int fortran_last_line(const GPtrArray *source, int line);

/* Call it for each line of a procedure in turn. `interfaces` counts the open interface blocks, from 0. */
bool fortran_ends_procedure(const char *line, int *interfaces);

/* Whether the next statement after the line ends a `do` loop. */
bool fortran_is_last_in_loop(const GPtrArray *source, int line);

/* Returns the first line of the innermost `if`, `else if`, `do` or `select` whose block has the line. Returns
 * `first`, which begins the procedure, if there is none. */
int fortran_enclosing_line(const GPtrArray *source, int first, int line);

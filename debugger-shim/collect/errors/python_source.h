/* Finds the blocks around a line of Python source, by their indentation. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Returns NULL unless the path is absolute and names a regular file of modest size that has that line. */
GStrv python_source_read(const char *path, int line);

/* Returns the text of the `except` clauses of all `try` statements around a line, within its function. */
GString *python_source_handlers(char *const *lines, int line);

/* Returns whether an exception goes on after the line's block: the line is a `with`, or lies in a `finally`.
 */
bool python_source_is_cleanup(char *const *lines, int line);

/* Returns whether one of those `except` clauses is known to catch an exception of that name, or of any if it
 * is NULL. */
bool python_source_catches(const char *handlers, const char *exception);

bool python_source_is_in_with(char *const *lines, int line);

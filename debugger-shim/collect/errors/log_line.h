/* Takes one line of a job's log apart. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Returns the line as the rank printed it, without colours and the launcher's prefix, for the caller to free.
 * A long line is cut. `rank_ret` gets the rank that the prefix names, or -1. */
char *log_line_clean(const char *line, size_t size, int *rank_ret);

/* Returns whether it is a launcher's or a scheduler's message that a job has been ended. */
bool log_line_ends_job(const char *line);

/* Recovers the ranks' own lines from a job's log. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define TRACEBACK_HEADER "Traceback (most recent call last):"
#define TRACEBACK_FRAME "  File \""

/* `rank` is the one that the launcher's prefix names, or -1. */
typedef void log_line_visitor(int rank, const char *line, void *data);

/* Visits each line as its rank printed it, without colours and prefixes. A long line is cut. */
void log_lines_visit(const char *text, size_t size, log_line_visitor *visit, void *data);

/* Returns whether it is a launcher's or a scheduler's message that a job has been ended. */
bool log_line_ends_job(const char *line);

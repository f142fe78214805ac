/* Formats the values that all reports mention. The caller frees each result. */
#pragma once

#include "snapshot/stack.h"

/* "halo.c:42", or "app+0x1234" without debug info. NULL for NULL. */
char *format_line(const struct location *location);

/* "halo.c:42 in exchange". */
char *format_location(const struct location *location);

/* The text after a function's name in a stack: its line, or else its module. May be NULL. */
char *format_frame(const struct location *location);

/* "1 byte", "4 bytes". */
char *format_count(int64_t count, const char *noun);

/* "8 MPI_INT (32 bytes)", or "nothing". `count` is 0 if only the size is known, and `type` may be NULL. */
char *format_amount(int64_t count, const char *type, int64_t bytes);

char *format_hex(GBytes *bytes, const char *separator);

/* The bytes in hex, and also in quotes if they look like text. `total` is the size of the entire message. */
char *format_contents(GBytes *bytes, int64_t total);

/* "0.5 s", "12 min". */
char *format_duration(uint64_t nanoseconds);

/* Escapes text that came from a job, so that it cannot send control sequences to a terminal. */
#pragma once

#include <glib.h>

/* Returns a valid UTF-8 copy with control and direction characters written as escapes. */
char *printable_copy(const char *raw);

/* Prints "PROGRAM: MESSAGE" on stderr as one printable line. */
void print_warning(const char *format, ...) G_GNUC_PRINTF(1, 2);

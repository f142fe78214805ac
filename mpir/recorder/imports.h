/* What each library asks of MPI, examined as it is loaded and before its constructors run. */
#pragma once

#include <stdbool.h>

/* The second catches up with libraries that were loaded without notice, if the first has been called. */
void imports_expect_new(void);
void imports_scan_new(void);

/* False in a program that was built with -pg, where the loader gives no notice of any. */
bool imports_are_notified(void);

/* The program imports this name, or looks it up. */
void imports_note_name(const char *name);

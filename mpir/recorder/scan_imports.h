/* Scans the symbols that each library imports, after it is loaded and before its constructors run, to learn
 * whether it could bypass the recorder or revoke a communicator. */
#pragma once

#include <stdbool.h>

/* The loader does not notify us of every library. So dlopen calls the first of these, and the next dlsym
 * calls the second, which scans what was missed. */
void imports_expect_new(void);
void imports_scan_new(void);

/* Returns false in a program that was built with -pg, where we are notified of no library. */
bool imports_are_notified(void);

/* Call it for each name that the program imports or looks up. */
void imports_note_name(const char *name);

/* Finds the message-queue DLL that a rank's MPI library asks debuggers to load. */
#pragma once

#include "target/process.h"

/* Returns an interned absolute path, or NULL when the rank names no DLL but ours. */
const char *vendor_dll_find(struct process *process);

/* The DLL that a rank's MPI library asks debuggers to load. */
#pragma once

#include "target/process.h"

/* An interned absolute path, or NULL when the rank names none but ours. */
const char *vendor_dll_find(struct process *process);

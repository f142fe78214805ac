/* Unwinds a copied stack, after the process has been let go. */
#pragma once

#include "target/hold.h"

/* Returns struct code_address, innermost first. `whole_ret` says whether the outermost frame was reached. */
GArray *unwind_thread(struct process *process, const struct thread_copy *copy, bool *whole_ret);

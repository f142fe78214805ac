/* Finds the path by which the program has reached an MPI call. */
#pragma once

#include "mpir/recorder/private_stack.h"

/* Returns the path's id, or 0 when there is no room for it. `call` must last for ever. It needs the lock. */
uint16_t call_path_find(const char *call, const struct entry_frame *frame);

/* Ids are far apart. This numbers the paths from 1, or returns 0. It needs the lock. */
uint32_t call_path_number(uint16_t id);

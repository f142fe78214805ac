/* Chooses the frames of a stack that its reader needs: the user's own, and one for each call out of them. */
#pragma once

#include "snapshot/stack.h"

/* Both return an array of struct location, innermost first. A frame keeps its offset only if it needs one to
 * be told from others. `recorded_call` is the recorder's name for the thread's MPI call, or NULL. */
GArray *shown_frames_folded(const struct stack *stack, const char *recorded_call);
GArray *shown_frames_all(const struct stack *stack);

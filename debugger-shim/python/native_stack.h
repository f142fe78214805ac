/* Finds the native frames in which a thread evaluates its Python frames. */
#pragma once

#include "python/frames.h"
#include "target/unwind.h"

/* Where the structure to which a pthread_t points has the thread's id. */
enum { GLIBC_PTHREAD_TID = 720 };

struct native_stack {
    const struct thread_sample *thread;
    const GArray *frames; /* of struct unwound_frame */
    bool is_complete;
};

static inline const struct unwound_frame *native_frame(const struct native_stack *stack, size_t index)
{
    return &g_array_index(stack->frames, struct unwound_frame, index);
}

/* Returns the one of `threads`, an array of struct python_thread, that runs on this stack, or NULL. */
const struct python_thread *native_stack_find_thread(const struct python *python,
                                                     const struct native_stack *stack, const GArray *threads);

/* Returns the indexes of the frames of the evaluation loop, as size_t. */
GArray *native_stack_find_evaluations(const struct python *python, const struct native_stack *stack);

/* Sets each frame's `native`. That is the stack's depth for a frame whose native frame is not in it. */
void native_stack_locate(const struct python *python, const struct native_stack *stack, GArray *frames);

/* Returns whether the frame's native frame shows that it was running the same instruction. */
bool native_stack_confirms(const struct python *python, const struct native_stack *stack,
                           const struct python_frame *frame);

/* Copies the chains of frames that an interpreter keeps for its threads. */
#pragma once

#include "python/code.h"

struct python_frame {
    uint64_t address;
    const struct python_code *code;
    uint64_t globals; /* the dict of its module */
    int64_t offset; /* of the instruction that it runs, in the bytecode */

    /* An address in the native frame that evaluates it. Frames that call each other share one from 3.11, and
     * 3.9 has none. */
    uint64_t c_stack;

    /* These are set when the frame is placed in a native stack. */
    size_t native; /* the index of that native frame, or the depth of a stack that ends before it */
    uint64_t site; /* its location in the snapshot */
};

struct python_thread {
    uint64_t state; /* the address of its PyThreadState */
    GArray *frames; /* of struct python_frame, innermost first; NULL if they made no sense */
    uint64_t handled; /* the exception that it is handling, or 0 */
};

/* Returns struct python_thread, for the threads of all interpreters in the process. Unless `max_frames` is 0,
 * it gives up and returns NULL when they have that many frames in all. */
GArray *python_threads_read(struct python *python, size_t max_frames);

/* These read the `frames` and `handled` of one of those again. */
GArray *python_frames_read(struct python *python, uint64_t state);
uint64_t python_handled_read(const struct python *python, uint64_t state);

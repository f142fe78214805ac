/* Adds the calling thread's Python frames to a call path. It only reads the interpreter's memory. The thread
 * need not hold the GIL, because nothing frees a thread's frames, or their code, while it is within them. */
#pragma once

#include "mpir/recorder/compiler.h"

#include <stdbool.h>
#include <stddef.h>

/* Looks for a CPython whose layout is known. It takes the loader's lock, so call it without ours. */
void python_path_find_interpreter(void);

/* Call it for each of the interpreter's audit events, without the lock. */
void python_path_note_event(const char *event);

/* Finds the key under which the interpreter keeps each thread's state, unless that is known. The calling
 * thread must have a state for that. */
void python_path_find_thread_key(void);
extern HIDDEN bool python_path_has_thread_key;

/* Returns the node of the outermost Python frame, `id` if there is none, or 0 if the path is unknown. */
size_t python_path_follow(size_t id);

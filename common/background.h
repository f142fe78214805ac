/* Does a list of tasks on the other processors, ahead of the thread that needs their results in order. */
#pragma once

#include <stddef.h>

struct background;

/* `task` is called once for each index below `count`, by any thread. If no thread can be started, or the
 * tasks are too few for one, background_wait() does them. */
struct background *background_start(size_t count, void (*task)(size_t index, void *data), void *data);

/* Returns when that task is done, and helps with the tasks meanwhile. */
void background_wait(struct background *background, size_t index);

/* Waits for the threads to end. Tasks that have not begun are left undone. */
void background_free(struct background *background);

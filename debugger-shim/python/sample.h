/* The Python frames of one process, copied at the same moment as its native stacks. Call the functions in the
 * order in which they are declared. All but the first do nothing with a sample that is NULL. */
#pragma once

#include "python/frames.h"
#include "target/stop_threads.h"

/* The frames of one thread, once they have been placed in its native stack. */
struct python_stack {
    pid_t tid;
    uint64_t state, handled; /* as in struct python_thread */
    GArray *frames; /* of struct python_frame, innermost first; never empty */

    /* The native frames before this index are of another moment, and must be left out. It is 0 unless the
     * thread was running Python code while it was read. */
    size_t first_native;
    bool is_exact; /* the native frames inside each Python frame are known to be what that has called */
};

struct python_sample {
    struct python *python;
    GArray *before; /* of struct python_thread, from before the native stacks were copied */
    GArray *after; /* the same, from after it */
    GHashTable *still; /* the threads that did not run between the copy of their native stack and `after` */
    GPtrArray *stacks; /* of struct python_stack; python_place_frames() adds to it */
};

/* Returns NULL for a process without CPython. Call it before the native stacks are copied. It also copies
 * the code objects, which leaves little to do during a stop. */
struct python_sample *python_sample_new(struct process *process);

/* Call this after the native stacks are copied, while the threads that were stopped still are. */
void python_sample_copy(struct python_sample *sample, bool is_in_stop);

/* Notes the threads that have not run meanwhile. `stop` is NULL if that is known of all. */
void python_sample_check(struct python_sample *sample, const struct process_sample *native,
                         struct thread_stop *stop);

/* Copies frames that were too many for a stop, once it is over. A stopped thread then counts as running. */
void python_sample_copy_late(struct python_sample *sample, const struct process_sample *native);

/* Returns NULL for a thread that has no Python frames, or whose frames have not been placed. */
const struct python_stack *python_sample_stack(const struct python_sample *sample, pid_t tid);

void python_sample_free(struct python_sample *sample);

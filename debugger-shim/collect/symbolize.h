/* Turns a process's code addresses into a snapshot's locations, looking each up once for the entire job. */
#pragma once

#include "python/native_stack.h"
#include "python/sample.h"
#include "snapshot/snapshot.h"
#include "target/process_sample.h"

struct symbolizer;

struct symbolizer *symbolizer_new(struct snapshot *snapshot);
void symbolizer_free(struct symbolizer *symbolizer);
DEFINE_SCOPED(symbolizer)

/* The thread must have a copy. Its Python frames are also noted in `python`, which may be NULL. */
const struct stack *symbolize_stack(struct symbolizer *symbolizer, struct process *process,
                                    struct python_sample *python, const struct thread_sample *thread);

/* Appends to `frames` the locations of a stack that the recorder has unwound: of its native frames before
 * `end`, and of the struct python_frame among them, which have their `native` and `site`. */
void symbolize_frames(struct symbolizer *symbolizer, const struct python *python,
                      const struct native_stack *native, const GArray *python_frames, size_t end,
                      GPtrArray *frames);

/* Converts a return address to an index into the snapshot's locations. 0 stays 0. */
uint64_t symbolize_call_site(struct symbolizer *symbolizer, struct process *process, uint64_t return_address);

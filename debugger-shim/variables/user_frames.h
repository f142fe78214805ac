/* The frames of the user's code in one rank's stacks, with all that their variables' locations refer to. */
#pragma once

#include "snapshot/snapshot.h"
#include "target/unwind.h"
#include "variables/locals.h"

/* A frame on the stack. The calls that are inlined in it share it. */
struct stack_frame {
    struct dwarf_context context; /* first, so that its callback finds the rest */
    struct unwound_frame unwound;
    struct code_scopes *scopes; /* NULL unless it has a line of the user's */
    const struct stack_frame *caller; /* NULL for the outermost */
    pid_t tid;
};

struct user_frame {
    const struct stack_frame *frame;
    GArray *locals; /* of struct declaration */
    const struct location *location;
};

struct user_frames {
    struct snapshot *snapshot;
    struct process *process;
    GArray *list; /* of struct user_frame, each thread's innermost first */
    GPtrArray *threads; /* of arrays of struct stack_frame */
};

struct user_frames *user_frames_new(struct snapshot *snapshot, struct process *process);
void user_frames_free(struct user_frames *frames);
DEFINE_SCOPED(user_frames)

/* The copy is the one from which the thread's stack was made, and must outlive the frames. */
void user_frames_add_thread(struct user_frames *frames, const struct thread *thread,
                            const struct thread_copy *copy);

/* Whether the frame is in the middle of a call, and so was not the one that ran. */
bool frame_is_calling(const struct stack_frame *frame);

/* Whether the frame is addressed from the frame pointer, as all are without optimization. */
bool frame_has_frame_pointer(const struct stack_frame *frame);

/* Whether the address is in a part of the frame that was not copied, and the thread has moved on since. */
bool frame_has_lost(const struct stack_frame *frame, uint64_t address);

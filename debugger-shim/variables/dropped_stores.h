/* An optimizing compiler drops a store that nothing reads, and still gives the variable's place in the frame.
 * So that place is trusted only if each assignment in the source has its store in the code. */
#pragma once

#include "variables/user_frames.h"

/* A variable, or a member of one, whose memory may hold an old value. */
struct stale_part {
    uint64_t offset, size;
    bool is_known; /* a store is missing; otherwise the source is */
};

/* Sets `stale_parts` in the frame's declarations. It does the work once for all ranks. */
void dropped_stores_find(const struct stack_frame *frame);

/* `parts` may be NULL. */
const struct stale_part *stale_part_at(const GArray *parts, uint64_t offset);

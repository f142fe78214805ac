/* Pairs a thread's Python frames with its native stack, if both show the same moment. */
#pragma once

#include "python/native_stack.h"
#include "python/sample.h"

/* Returns NULL for a thread without Python frames, and when they cannot be paired. The sample, which may be
 * NULL, keeps the result. */
struct python_stack *python_place_frames(struct python_sample *sample, const struct native_stack *native);

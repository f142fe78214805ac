/* The merged stack tree as the page stores it. A thread's stack is the path to its innermost frame. */
#pragma once

#include "report/html/locations.h"

enum { NO_FRAME = -1, FRAME_LEFT_OUT = -2 };

struct frames;

/* Adds the list "frames" to the page, which must outlive the result. */
struct frames *frames_new(const struct snapshot *snapshot, struct locations *locations, json_t *page);
void frames_free(struct frames *frames);
DEFINE_SCOPED(frames)

/* Adds the thread's stack if there is still room, and returns the index of its innermost frame. */
int frames_add(struct frames *frames, int rank, const struct thread *thread);

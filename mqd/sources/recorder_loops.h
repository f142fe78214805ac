/* Finds out whether a running rank has stayed in one loop for far longer than it used to.
 * docs/internals/anomaly-rules.md has the rules. */
#pragma once

#include "mqd/sources/recorder.h"
#include "mqd/sources/recorder_layout.h"

/* Fills RECORD_LOOPS and RECORD_LOOP_CALLS if it has. Returns false if the memory is damaged. */
bool recorder_read_loop(struct recorder *recorder, const struct debuggee *debuggee,
                        const struct remote_timing *timing);

/* Reads a running rank's long spans, and the statistics of the call sites that they name. */
#pragma once

#include "mqd/sources/recorder.h"
#include "mqd/sources/recorder_layout.h"

/* Fills the tables from RECORD_TIMING_TABLES on, which stay empty if nothing has been slow. Returns false if
 * the memory is damaged. */
bool recorder_read_timing(struct recorder *recorder, const struct debuggee *debuggee,
                          const struct remote_state *state);

/* The main thread beats at regular intervals. That reveals an inspection that hangs in the other thread, and
 * a suspension of the whole process, for which the cgroup freezer sends no signal. */
#pragma once

#include <stdbool.h>

enum { HEARTBEAT_MS = 250 };

/* Returns how many seconds the current inspection has lasted, or 0 if there is none. */
double heartbeat_beat(void);

void heartbeat_set_inspecting(bool is_inspecting);

/* Returns whether a beat was missed since the last call, which means that this process was suspended. */
bool heartbeat_take_suspension(void);

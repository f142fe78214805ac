/* Lets a thread that wakes regularly vouch for the one that looks at the job. */
#pragma once

#include <glib.h>
#include <stdbool.h>

enum { HEARTBEAT_MS = 250 };

/* All zeros is a new one. */
struct heartbeat {
    GMutex lock;
    gint64 beat_us;
    bool was_suspended;
    gint64 inspection_began_us; /* 0 between looks */
};

/* Returns for how many seconds the look that is under way has lasted. */
double heartbeat_beat(struct heartbeat *heartbeat);

void heartbeat_set_inspecting(struct heartbeat *heartbeat, bool is_inspecting);

/* Whether this process has been suspended since the last time that this was asked. A missed beat shows it,
 * since the cgroup freezer sends no signal. */
bool heartbeat_take_suspension(struct heartbeat *heartbeat);

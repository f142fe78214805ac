/* Reports on a job that makes progress, but in which ranks stand still or stay in one loop. It goes by the
 * snapshots that the watcher takes anyway, so it stops no rank. It has no bearing on --kill. */
#pragma once

#include "watch/schedule.h"

struct running_notices *running_notices_new(uint64_t timeout_ns);
void running_notices_free(struct running_notices *notices);

/* Takes every progress check and sample, after the schedule has. Returns whether it has printed a notice. */
bool running_notices_update(struct running_notices *notices, const struct schedule *schedule,
                            struct snapshot *snapshot);

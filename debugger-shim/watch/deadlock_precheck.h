/* Distinguishes the long waits of a healthy job from those that are worth stopping it for. */
#pragma once

#include "snapshot/snapshot.h"

/* The snapshot needs only the records of the blocked ranks, without stacks or queues. An unread rank counts
 * as able to act. Returns false if no inspection of this state could prove a deadlock. */
bool deadlock_is_possible(const struct snapshot *snapshot);

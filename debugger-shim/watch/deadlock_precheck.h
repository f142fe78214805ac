/* Tells the long waits of a healthy job from those that are worth stopping it for. No input or output. */
#pragma once

#include "snapshot/snapshot.h"

/* The snapshot needs the records of the ranks that are blocked, and neither stacks nor queues. A rank that it
 * leaves unread counts as able to act. False means that no look at this state could prove a deadlock. */
bool deadlock_is_possible(const struct snapshot *snapshot);

/* Completes the queues for `mpiwhy queues`. One rank's DLL cannot know all of its unreceived messages, but
 * the message counts of all ranks together can. */
#pragma once

#include "snapshot/snapshot.h"

/* Adds those messages to the unexpected queues, and the senders' call sites to those already listed. */
void infer_queues_from_counts(struct snapshot *snapshot);

/* Makes one context of the rows that different worlds keep about a communicator between them. */
#pragma once

#include "snapshot/snapshot.h"

/* Gives such contexts a common id and their whole group, and spawned ranks their parent. Those that cannot be
 * joined become foreign. Afterwards no peer is a stranger: it is a rank, or RECORD_NONE. */
void intercomm_join(struct snapshot *snapshot);

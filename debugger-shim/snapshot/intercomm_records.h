/* Each world keeps its own record of a communicator that it shares with another world, through MPI_Comm_spawn
 * or MPI_Comm_connect. This joins those records into one context. */
#pragma once

#include "snapshot/snapshot.h"

/* Gives such contexts a common id and their full group, and gives spawned ranks their parent. A context that
 * cannot be joined is marked CONTEXT_FOREIGN. Afterwards every unresolved peer is a rank or RECORD_NONE. */
void intercomm_records_join(struct snapshot *snapshot);

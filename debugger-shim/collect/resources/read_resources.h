/* Finds what the threads that are outside MPI wait for. No thread is stopped for it, and no file is opened.
 */
#pragma once

#include "collect/read_rank.h"
#include "collect/resources/node_index.h"

/* Call it once the rank has its stacks. If the job `has_other_nodes`, this also lists the rank's file locks,
 * for which a rank there may wait. */
void resources_read(const struct rank_reading *reading, struct node_index *index, bool has_other_nodes);

/* Finds which holders are ranks. It needs the ranks of every node, in their final order. */
void resources_link_holders(const struct snapshot *snapshot);

/* The binary format in which an agent sends its node's ranks. Such a message is called a part.
 *
 * A part is read only by the same build, and is never stored. Numbers are varints. A string, location,
 * stack or history is written out where it first occurs, and is referred to by number after that. A row is a
 * mask of the fields that differ from its base, followed by the differences. The base is the same row of the
 * previous rank, or else the previous row. */
#pragma once

#include "common/rankset.h"
#include "snapshot/snapshot.h"

/* Encodes `ranks` of a job of `size` ranks. The snapshot holds either those ranks alone or the entire job. */
GBytes *wire_encode(const struct snapshot *snapshot, const rankset *ranks, int size);

/* Replaces the ranks that the part contains, sharing equal locations and stacks. A part that is refused
 * changes no rank. Peers in other worlds are still unresolved, so intercomm_records_join() must follow the
 * last part. */
bool wire_merge(struct snapshot *into, GBytes *part, GError **error);

/* Some ranks of a snapshot, as one node sends them to the rest of the program.
 *
 * A part is for the same build only, and is never stored. Numbers are varints. A text, place or stack is
 * spelled where it first occurs, and is a number from then on. A row is a mask of the fields in which it
 * differs from its base, then those differences. The base is the same row of the rank before, else the row
 * above.
 */
#pragma once

#include "common/rankset.h"
#include "snapshot/snapshot.h"

/* Encodes `ranks` of a job of `size` ranks. The snapshot holds either those ranks alone or the entire job. */
GBytes *wire_encode(const struct snapshot *snapshot, const rankset *ranks, int size);

/* Replaces the part's ranks, and keeps equal places and stacks as one. A part that is refused changes no
 * rank. Its peers in other worlds are still strangers, so intercomm_join() must follow the last part. */
bool wire_merge(struct snapshot *into, GBytes *part, GError **error);

/* From the text of a snapshot's file, which is not trusted, to a snapshot. */
#pragma once

#include "snapshot/snapshot.h"

/* An error's message is what follows the name of the source, as in "is cut short". */
struct snapshot *snapshot_decode(GIOChannel *channel, GError **error);

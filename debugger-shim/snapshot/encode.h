/* From a snapshot to the text of its file. */
#pragma once

#include "snapshot/snapshot.h"

#include <stdio.h>

/* A failure shows in the stream's error flag. */
void snapshot_encode(const struct snapshot *snapshot, FILE *out);

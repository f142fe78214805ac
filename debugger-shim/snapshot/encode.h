/* Writes a snapshot as the text of a snapshot file. */
#pragma once

#include "snapshot/snapshot.h"

#include <stdio.h>

/* The caller checks for failure with ferror(). */
void snapshot_encode(const struct snapshot *snapshot, FILE *out);

/* Finds what changed between two inspections of a job. */
#pragma once

#include "snapshot/snapshot.h"

/* Sets the later snapshot's `progressed`, `gone_before` and `observed_*` fields, continuing the earlier
 * one's. */
void snapshot_compare(const struct snapshot *earlier, struct snapshot *later);

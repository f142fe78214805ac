/* What changed between two looks. */
#pragma once

#include "snapshot/snapshot.h"

/* Fills in the later snapshot's account of the looks before it, carrying on the earlier one's. */
void snapshot_compare(const struct snapshot *earlier, struct snapshot *later);

/* What a look guarantees about a rank, and the diagnosis and the reports rely on. */
#pragma once

#include "snapshot/snapshot.h"

/* Says what a rank breaks, or gives NULL. Its peers, sites and stacks must be in range already.
 */
const char *validate_rank(const struct rank *rank, int job_size);

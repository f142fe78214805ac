/* Rewords a finding for ranks that disagree on a collective call of a library, such as HDF5. The help of each
 * library is in the table of snapshot/library.c. */
#pragma once

#include "diagnose/finding.h"
#include "report/format_waits.h"

/* Returns `plain` if the finding is of another kind. */
struct explanation library_help_explain(struct formatter *fmt, const struct finding *finding,
                                        struct explanation plain);

/* A finding in words. */
#pragma once

#include "report/format_waits.h"

struct explanation {
    const char *headline; /* stands alone, and names both sides */
    const char *help; /* what a newcomer to MPI can do about it */
};

struct explanation explain_finding(struct formatter *fmt, const struct finding *finding);

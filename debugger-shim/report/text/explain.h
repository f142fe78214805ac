/* A finding in words. */
#pragma once

#include "report/format_waits.h"

struct story {
    const char *headline; /* stands alone, and names both sides */
    const char *help; /* what a newcomer to MPI can do about it */
};

struct story story_of(struct teller *teller, const struct finding *finding);

/* The page's findings and the values that go with them, in the words of the text report. */
#pragma once

#include "report/format_waits.h"
#include "report/html/locations.h"

/* The ranks that stand out in the findings. */
struct named_ranks {
    rankset *linked; /* those that the first finding and the values have a link to */
    rankset *marked; /* those that the evidence marks as the cause */
    const char *mark; /* the most doubtful of their marks; NULL if there is none */
};

/* Adds "findings", "positions", "runningHelp" and "values" to the page, and adds to the sets of `named`. */
void findings_put(struct formatter *fmt, const struct diagnosis *diagnosis, struct locations *locations,
                  struct named_ranks *named, json_t *page);

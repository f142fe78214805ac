/* Sorts the waits of a finding's ranks into crowds that read the same, so that each is worded once. */
#pragma once

#include "report/text/evidence.h"

struct wait_class {
    enum evidence_kind kind;
    rankset *ranks;
    const struct wait *wait; /* the first rank's, as is the next */
    const struct dependency *shown; /* the request that tells most; NULL for none */
    size_t blocked; /* how many of the call's requests are */
    bool names_peer;
    size_t comms; /* above 1 when ranks that do the same on many communicators are put together */
};

/* Of struct wait_class, by first rank. */
GArray *wait_classes_find(const struct wait_state *state, const struct finding *finding,
                          const rankset *involved);

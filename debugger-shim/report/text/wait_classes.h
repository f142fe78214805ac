/* Sorts the waits of a finding's ranks into classes that read the same, so that each class is worded once. */
#pragma once

#include "report/text/evidence.h"

struct wait_class {
    enum evidence_kind kind;
    rankset *ranks;
    bool is_culprit;
    bool is_one_of_many; /* the rank has other threads that wait */
    const struct call_path *path; /* may be NULL */
    const struct wait *wait; /* that of the first rank */
    const struct dependency *shown; /* the most informative of that wait's; NULL for none */
    size_t blocked; /* how many of that wait's dependencies are blocked */
    bool names_peer;
    size_t comms; /* above 1 when ranks that do the same on many communicators are merged */
};

/* Returns a GArray of struct wait_class, in the order of their first ranks. */
GArray *wait_classes_find(struct formatter *fmt, const struct finding *finding, const rankset *involved);

/* Who the ranks in long waits were waiting for at one moment, by their records. */
#pragma once

#include "common/rankset.h"

#include <stdint.h>

struct wait_state;

struct waits_seen {
    int64_t time; /* on the snapshots' clock */
    rankset *waiters; /* those whose waits could be read; NULL before the first reading, as is the next */
    rankset *awaited;
};

struct waits_seen waits_seen_in(const struct wait_state *wait_state);
void waits_seen_clear(struct waits_seen *waits);

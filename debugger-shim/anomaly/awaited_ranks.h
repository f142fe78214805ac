/* Finds the ranks that the ranks in long waits were waiting for at one moment, according to their records. */
#pragma once

#include "common/rankset.h"

#include <stdint.h>

struct wait_state;

struct awaited_ranks {
    int64_t time; /* on the snapshots' clock */
    rankset *waiters; /* the ranks whose waits could be read; both sets are NULL before the first reading */
    rankset *awaited;
};

struct awaited_ranks awaited_ranks_find(const struct wait_state *wait_state);
void awaited_ranks_clear(struct awaited_ranks *waits);

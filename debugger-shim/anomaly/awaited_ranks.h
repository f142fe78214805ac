/* Who the ranks in long waits were waiting for at one moment, by their records. */
#pragma once

#include "common/rankset.h"

#include <stdint.h>

struct wait_state;

struct awaited_ranks {
    int64_t time; /* on the snapshots' clock */
    rankset *waiters; /* those whose waits could be read; NULL before the first reading, as is the next */
    rankset *awaited;
};

struct awaited_ranks awaited_ranks_find(const struct wait_state *wait_state);
void awaited_ranks_clear(struct awaited_ranks *waits);

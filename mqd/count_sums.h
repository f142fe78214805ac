/* The arithmetic of struct record_count_sums, on which the recorder and the diagnosis must agree. */
#pragma once

#include "mqd/record.h"

/* Adds one end of a pair to its group's sums. `sign` is 1 for the sender, and -1 for the receiver. */
static inline void count_sums_add(struct record_count_sums groups[RECORD_COUNT_GROUPS], uint32_t sender,
                                  uint32_t receiver, uint64_t bytes, int64_t sign)
{
    if (bytes == 0)
        return;
    uint64_t pair = record_hash((uint64_t)sender << 32 | receiver), term = bytes * sign;
    struct record_count_sums *sums = &groups[pair % RECORD_COUNT_GROUPS];
    sums->bytes += term;
    sums->squares += term * bytes;
    sums->senders += term * sender;
    sums->receivers += term * receiver;
    sums->hashes += record_hash(pair ^ bytes) * sign;
}

/* Finds which messages of one channel went unreceived, from the sums at its two ends. */
#pragma once

#include "mqd/record.h"

#include <glib.h>
#include <stdbool.h>

struct tag_count {
    int32_t tag;
    uint64_t count;
};

/* One tag, however often, follows from the sums alone. Several must be found among guesses: each list in
 * `guesses` is a GArray of int32_t, one tag for each message, the likeliest first. The sum of hashes
 * confirms the answer. Returns struct tag_count by rising tag, or NULL when there is no answer. */
GArray *decode_counts(struct record_sums sent, struct record_sums received, GArray *const *guesses,
                      size_t guess_lists);

/* Works out the tags of a channel's unreceived messages. The recorder keeps only three sums at each end: the
 * number of messages, their tags, and the hashes of their tags. */
#pragma once

#include "mqd/record.h"

#include <glib.h>
#include <stdbool.h>

struct tag_count {
    int32_t tag;
    uint64_t count;
};

/* If all those messages have one tag, it follows from the sums. Several tags must be found among `guesses`:
 * each is a GArray of int32_t, with one tag for each message and the likeliest first. The sum of hashes
 * confirms the answer. Returns a GArray of struct tag_count by rising tag, or NULL for no answer. */
GArray *infer_tags(struct record_sums sent, struct record_sums received, GArray *const *guesses,
                   size_t guess_lists);

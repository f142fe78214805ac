/* Decodes the tokens of one of the recorder's path logs. */
#pragma once

#include "collect/paths/path_source.h"
#include "snapshot/history.h"

/* `period` path ids, which repeat for `calls`. */
struct token_segment {
    const uint16_t *ids;
    size_t period;
    uint64_t calls;
};

/* Returns the tokens that the ring still holds, oldest first, as uint16_t. `log` is what was read at
 * `address`. Returns NULL if the log has changed since, or is damaged. */
GArray *path_tokens_read(const struct path_source *source, uint64_t address,
                         const struct recorded_path_log *log);

/* Returns struct token_segment for the collectives from 1 to `steps`, which point into `tokens`. Returns NULL
 * if the log cannot be that of so many. */
GArray *path_tokens_decode(const GArray *tokens, const struct recorded_path_log *log, uint64_t steps);

/* Keeps the call paths of one context's collectives, as mpir/path_protocol.h describes. These functions need
 * the lock. */
#pragma once

#include <stdint.h>

struct path_log;

/* Adds the collective with the next number. Creates the log if it is NULL. */
void path_log_add(struct path_log **log, uint64_t context_id, uint64_t number, uint16_t path);

/* Both accept NULL. The first says that the log is complete, and gives up its room first. */
void path_log_close(struct path_log *log);
void path_log_free(struct path_log *log);

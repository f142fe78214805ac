/* Checks that a series of reads from a running process is consistent, by reading everything a second time and
 * comparing. */
#pragma once

#include "target/memory.h"

#include <stddef.h>

struct read_log;

/* A child that is forked meanwhile adds to the same log. NULL when there is no room for one. */
struct read_log *read_log_new(void);
void read_log_free(struct read_log *log);

/* `bytes` is NULL for a read that failed. */
void read_log_add(struct read_log *log, uint64_t address, const void *bytes, size_t size);

bool read_log_verify(const struct read_log *log, struct memory *memory);

/* Ties a Python location to the text that ran, so that a report quotes no other. */
#pragma once

#include "snapshot/stack.h"
#include "target/process.h"

/* Returns a time, in ns since 1970, at which the process had not yet read its script. 0 if none is known. */
uint64_t source_stamp_start_ns(struct process *process);

/* Sets the location's time and digest, unless the file is no Python script, or may have changed after
 * `started_ns`. */
void source_stamp(struct location *location, const char *path, uint64_t started_ns);

uint64_t source_stamp_digest(const GString *text);

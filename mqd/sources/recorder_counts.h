/* Reads the counts of the latest collectives whose counts vary by peer. */
#pragma once

#include "mqd/sources/recorder_reader.h"

/* The contexts must have been read. */
bool recorder_read_counts(struct recorder_reader *reader, const struct remote_state *state);

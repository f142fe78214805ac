/* Reads the recorder's contexts, with their members, steps and channels. */
#pragma once

#include "mqd/sources/recorder_reader.h"

bool recorder_is_context_table(enum record_table table);

/* Replaces those tables. With `ahead`, it also notes where the contexts lie, for the next reading. */
bool recorder_read_contexts(struct recorder_reader *reader, uint64_t first, bool ahead);

/* Returns the index of the context with that serial, or -1. */
int32_t recorder_context_index(const struct recorder_reader *reader, int32_t serial);

/* Returns the world rank of a peer in the context with that index. */
int32_t recorder_world_rank(struct recorder_reader *reader, int32_t index, int32_t local_peer);

/* libFuzzer's entry point, and what the fuzzers share. */
#pragma once

#include "snapshot/snapshot.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Prints every report of the snapshot, and aborts unless it can be saved and read back. */
void run_all_reports(struct snapshot *snapshot);

/* Returns NULL if the bytes are refused. */
struct snapshot *decode_bytes(const void *data, size_t size, GError **error);

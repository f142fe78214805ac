/* Saves snapshots to files and loads them. */
#pragma once

#include "snapshot/snapshot.h"

/* The file has mode 0600, and appears only once it is complete and has been read back. */
bool snapshot_save(const struct snapshot *snapshot, const char *path, GError **error);

/* Fails as snapshot_save() would for a bad path, but saves nothing. */
bool snapshot_check_path(const char *path, GError **error);

/* Keeps at most `data_bytes` of each message's contents, as a live inspection would. */
struct snapshot *snapshot_load(const char *path, size_t data_bytes, GError **error);

/* Removes the temporary file of a save in progress, if any, before an emergency exit. It allocates
 * nothing. */
void snapshot_remove_temp_file(void);

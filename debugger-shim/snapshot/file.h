/* A snapshot on disk. */
#pragma once

#include "snapshot/snapshot.h"

/* The file is private, and appears only once it is whole and has been read back. */
bool snapshot_save(const struct snapshot *snapshot, const char *path, GError **error);

/* Fails as snapshot_save() would for a bad path, but saves nothing. */
bool snapshot_check_path(const char *path, GError **error);

/* Keeps `data_bytes` of each message's contents, as a look would. */
struct snapshot *snapshot_load(const char *path, size_t data_bytes, GError **error);

/* Removes the file that a save is writing, if any, for a program that must end at once. It allocates nothing.
 */
void snapshot_remove_temp_file(void);

/* The program's source text, read when a report is made: the lines that were compiled, or none. */
#pragma once

#include "snapshot/snapshot.h"

enum source_policy {
    SOURCE_NONE,
    SOURCE_IF_VERIFIED, /* read a file only if the debug info of a binary on this machine names it too */
    SOURCE_TRUSTED, /* read the files that the snapshot names */
};

struct source_file {
    GStrv lines; /* NULL when there is a gap */
    int line_count;
    const char *unread_reason; /* why it is not shown */
};

struct source_files;

struct source_files *source_files_new(const struct snapshot *snapshot, enum source_policy policy);
void source_files_free(struct source_files *files);
DEFINE_SCOPED(source_files)

/* For a place that has a file. Each file is read once. */
const struct source_file *source_files_get(struct source_files *files, const struct location *location);

/* Reads the program's source files for the reports, and refuses any that may not be the text that ran. */
#pragma once

#include "snapshot/snapshot.h"

enum source_policy {
    SOURCE_NONE,
    SOURCE_IF_VERIFIED, /* read a file only if the debug info of a binary on this machine names it too */
    SOURCE_TRUSTED, /* read the files that the snapshot names */
};

struct source_file {
    GStrv lines; /* NULL when the file is not shown */
    int line_count;
    const char *unread_reason; /* why it is not shown */
};

struct source_files;

struct source_files *source_files_new(const struct snapshot *snapshot, enum source_policy policy);
void source_files_free(struct source_files *files);
DEFINE_SCOPED(source_files)

/* The location must have a file. Each file is read once. */
const struct source_file *source_files_get(struct source_files *files, const struct location *location);

/* Returns the location's statement on one line, or NULL if its file is not shown. The caller frees it. */
char *source_files_statement(struct source_files *files, const struct location *location);

bool source_is_fortran(const char *path);

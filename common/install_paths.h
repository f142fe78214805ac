/* Finds the files that were installed with the running program, even after the install was moved. */
#pragma once

#include "common/library_names.h"

#include <glib.h>

enum install_dir { INSTALL_BIN, INSTALL_LIB, INSTALL_LIBEXEC };

/* Returns the absolute path, which the caller frees. Works in the build tree too. */
char *install_find(enum install_dir dir, const char *name, GError **error);

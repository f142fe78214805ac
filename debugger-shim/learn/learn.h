/* Fills the user's cache with the layouts that the DLL needs for libraries without debug info. */
#pragma once

#include "target/process.h"

/* For a rank whose layout the DLL lacks. It prints a notice on stderr, and takes at most 15 s. After a
 * failure the library's queues stay unknown. `trust` allows running another user's libraries. */
bool learn_layout_on_demand(struct process *process, bool trust, GError **error);

/* These two serve `mpiwhy learn`. They wait longer, replace any cached entry, and return its file's path. */
char *learn_layout_for_process(struct process *process, bool trust, GError **error);

/* `path` is an MPI library, or a program linked with one. The settings come from our own environment. */
char *learn_layout_for_file(const char *path, GError **error);

/* Fills the user's cache with the layouts that the DLL needs for libraries without debug info. */
#pragma once

#include "target/process.h"

/* For a rank whose layout the DLL lacks. It takes at most 15 s, and says so on stderr. After a failure the
 * rank's own queues are unknown, and the error says why. `trust` allows running another user's libraries. */
bool learn_layout_on_demand(struct process *process, bool trust, GError **error);

/* These learn whatever the cache holds, with more patience, and return the path of the cache's file. */
char *learn_layout_for_process(struct process *process, bool trust, GError **error);

/* For an MPI library or a program that is linked with one, under our own environment. */
char *learn_layout_for_file(const char *path, GError **error);

/* What the starter's forked helpers have in common, and the channels between them. */
#pragma once

#include "common/fds.h"
#include "common/int_socket.h"

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

enum { EXIT_STARTER_FAILED = 125, EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127 };

/* Forks. Each side gets its end of a new channel, which is closed on exec. Returns -1 on failure. */
pid_t fork_helper(int *ret_channel, GError **error);

/* Drops the starter's name and every other descriptor, so that nobody takes a helper for the starter. */
void fork_helper_disown(const char *name, int channel);

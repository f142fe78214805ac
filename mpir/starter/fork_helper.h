/* Forks the starter's helper processes. Each has a channel to its parent: a socket pair that carries ints. */
#pragma once

#include "common/fds.h"
#include "common/int_socket.h"

#include <glib.h>
#include <sys/types.h>

enum { EXIT_STARTER_FAILED = 125, EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127 };

/* Works like fork(), and gives each side its end of a new channel, which is closed on exec. */
pid_t fork_helper(int *ret_channel, GError **error);

/* Renames the calling helper and closes its other descriptors, so that nobody takes it for the starter. */
void fork_helper_disown(const char *name, int channel);

/* Whether a message arrives, or the other side closes the channel, within the time. */
bool fork_helper_is_readable(int channel, int timeout_ms);

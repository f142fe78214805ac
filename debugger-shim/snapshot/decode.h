/* Parses the text of a snapshot file, which is untrusted input. */
#pragma once

#include "snapshot/snapshot.h"

/* An error's message is meant to follow the file's name, as in "is cut short". */
struct snapshot *snapshot_decode(GIOChannel *channel, GError **error);

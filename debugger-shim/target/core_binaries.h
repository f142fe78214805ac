/* Opens exactly the files that a core's process had mapped, and never a newer build. */
#pragma once

#include "target/core.h"

/* Returns the binary that the process had loaded at `head`, and the mapping of its code; else NULL. If the
 * file has changed since, the binary has no symbols or lines, and the core's `unread_reason` says so. */
struct binary *core_open_binary(struct binary_cache *cache, struct core *core, const struct mapping *head,
                                const struct mapping **code_ret);

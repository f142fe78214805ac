/* The very files behind a core's mappings. */
#pragma once

#include "target/core.h"

/* The binary that the process had loaded at `head`, and the mapping of its code; else NULL. A file that has
 * changed since gives one without symbols or lines, and leaves a gap in the core. */
struct binary *core_open_binary(struct binary_cache *cache, struct core *core, const struct mapping *head,
                                const struct mapping **code_ret);

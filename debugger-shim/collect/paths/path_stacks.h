/* Turns one rank's path ids into stacks.
 *
 * The same lines of source must give the same stack on every rank. So a path has no address where it has a
 * line, since a compiler may copy a call. Nor has it the frames of Python's interpreter, which change as that
 * specializes the code. */
#pragma once

#include "collect/paths/path_source.h"
#include "collect/symbolize.h"

struct path_stacks;

/* Returns NULL if the paths cannot be read. `known` comes from path_stacks_known_new(), and lets the ranks of
 * one snapshot share the work. */
struct path_stacks *path_stacks_new(const struct path_source *source, const struct recorded_paths *paths,
                                    struct symbolizer *symbolizer, struct snapshot *snapshot,
                                    GHashTable *known);
void path_stacks_free(struct path_stacks *stacks);
DEFINE_SCOPED(path_stacks)

GHashTable *path_stacks_known_new(void);

/* Returns NULL for a path that is unknown or damaged. */
const struct stack *path_stacks_get(struct path_stacks *stacks, uint16_t id);

/* A call path is the user's own frames of a stack. Ranks that are at the same lines share one. */
#pragma once

#include "snapshot/stack.h"

struct call_path {
    size_t depth; /* at least 1 */
    const struct location *frames[]; /* innermost first */
};

struct call_paths;

struct call_paths *call_paths_new(void);
void call_paths_free(struct call_paths *paths);

/* Returns the path that begins at `location`, and goes on with that function's callers in `stack`. The stack
 * may be NULL. Returns NULL if the location is not in the user's code. Equal paths have equal addresses. */
const struct call_path *call_paths_get(struct call_paths *paths, const struct stack *stack,
                                       const struct location *location);

/* Returns how many of their outermost frames two paths have in common. */
size_t call_path_common_depth(const struct call_path *a, const struct call_path *b);

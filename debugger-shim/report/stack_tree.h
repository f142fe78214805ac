/* Merges all stacks of a job into one tree, with the outermost frames at the root. */
#pragma once

#include "report/options.h"

struct stack_node {
    struct location location; /* see shown_frames.h; for MPI's frames, only `function` is set: the call */
    rankset *ranks;
    size_t threads;
    GPtrArray *callees; /* of struct stack_node, by their first rank */
};

/* The root node does not represent a frame. */
struct stack_node *stack_tree_new(const struct snapshot *snapshot, const struct report_options *options);
void stack_node_free(struct stack_node *node);
DEFINE_SCOPED(stack_node)

/* Returns the nodes of one thread's stack, outermost first, and adds those that the tree lacks. */
GPtrArray *stack_tree_path(struct stack_node *root, const struct rank *rank, const struct thread *thread,
                           bool all);

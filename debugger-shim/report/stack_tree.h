/* All stacks of a job merged into one tree, from the outermost frames in. */
#pragma once

#include "report/options.h"

struct stack_node {
    struct location location; /* a folded run of MPI's frames has only a function: the MPI call */
    rankset *ranks;
    size_t threads;
    GPtrArray *callees; /* of struct stack_node, by their first rank */
};

/* The root stands for no frame. */
struct stack_node *stack_tree_new(const struct snapshot *snapshot, const struct report_options *options);
void stack_node_free(struct stack_node *node);
DEFINE_SCOPED(stack_node)

/* The nodes of one thread's stack, outermost first. Makes those that the tree lacks. */
GPtrArray *stack_tree_path(struct stack_node *root, const struct rank *rank, const struct thread *thread,
                           bool all);

/* The wait-for graph with like ranks folded together, small enough to draw for a job of any size. */
#pragma once

#include "diagnose/diagnose.h"

/* A set of folds is one word, with a bit for each. */
enum { MAX_CLASSES = 64 };

enum rank_role { ROLE_CULPRIT, ROLE_WAITING, ROLE_BYSTANDER };

/* What a rank is shown by. Each may be NULL. */
struct shown_wait {
    const struct wait *wait;
    const struct dependency *dep;
    const struct location *location;
};

struct rank_class {
    rankset *ranks;
    enum rank_role role;
    bool on_cycle; /* judged rank by rank: a chain that folds into one node is no cycle */
    uint64_t awaits; /* the folds that hold a rank that one of these waits for */
    uint64_t awaits_strictly; /* those of them that are more than one of several who would do */
};

struct class_graph {
    GArray *classes; /* of struct rank_class: by role, then by first rank */
    uint8_t *class_of; /* by rank, as is the next */
    struct shown_wait *shown_waits;
};

struct class_graph *class_graph_new(const struct diagnosis *diagnosis);
void class_graph_free(struct class_graph *graph);
DEFINE_SCOPED(class_graph)

static inline const struct rank_class *class_graph_at(const struct class_graph *graph, guint index)
{
    return &g_array_index(graph->classes, struct rank_class, index);
}

struct class_edge {
    guint from, to;
    bool on_cycle;
    bool is_choice; /* a wildcard or MPI_Waitany, which another rank could satisfy instead */
};

/* Of struct class_edge. A fold points at itself only when a whole cycle lies inside it. */
GArray *class_graph_edges(const struct class_graph *graph);

const char *rank_role_name(enum rank_role role);

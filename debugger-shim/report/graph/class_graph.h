/* The wait-for graph with similar ranks merged into equivalence classes, so that a job of any size can be
 * drawn. Both --dot and --html draw it. */
#pragma once

#include "diagnose/diagnose.h"

/* A set of classes is a 64-bit mask. */
enum { MAX_CLASSES = 64 };

enum rank_role { ROLE_CULPRIT, ROLE_WAITING, ROLE_BYSTANDER };

/* The one wait that represents a rank in the graph. Each member may be NULL. */
struct shown_wait {
    const struct wait *wait;
    const struct dependency *dep;
    const struct location *location;
};

/* A library that calls MPI_Finalize at exit has no line worth showing. */
static inline const struct location *shown_wait_location(const struct wait *wait)
{
    return wait->mode != WAITS_IN_FINALIZE || location_is_user_code(wait->location) ? wait->location : NULL;
}

struct rank_class {
    rankset *ranks;
    enum rank_role role;
    bool on_cycle; /* decided rank by rank, so a chain that merges into one class is not a cycle */
    uint64_t awaits; /* the classes that contain a rank that one of these ranks waits for */
    uint64_t awaits_strictly; /* those of them that are not just one of several alternatives */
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

/* Returns an array of struct class_edge. A class points to itself only if it contains an entire cycle. */
GArray *class_graph_edges(const struct class_graph *graph);

const char *rank_role_name(enum rank_role role);

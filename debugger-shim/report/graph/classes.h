/* The wait-for graph with like ranks folded together, small enough to draw for a job of any size. */
#pragma once

#include "diagnose/diagnose.h"

/* A set of folds is one word, with a bit for each. */
enum { MAX_FOLDS = 64 };

enum role { ROLE_CULPRIT, ROLE_HELD_UP, ROLE_BYSTANDER };

/* What a rank is shown by. Each may be NULL. */
struct stance {
    const struct wait *wait;
    const struct dependency *dep;
    const struct location *location;
};

struct fold {
    rankset *ranks;
    enum role role;
    bool on_cycle; /* judged rank by rank: a chain that folds into one node is no cycle */
    uint64_t awaits; /* the folds that hold a rank that one of these waits for */
    uint64_t awaits_by_name; /* those of them that are more than one of several who would do */
};

struct folding {
    GArray *folds; /* of struct fold: by role, then by first rank */
    uint8_t *fold_of; /* by rank, as is the next */
    struct stance *stances;
};

struct folding *folding_new(const struct diagnosis *diagnosis);
void folding_free(struct folding *folding);
DEFINE_SCOPED(folding)

static inline const struct fold *folding_fold(const struct folding *folding, guint index)
{
    return &g_array_index(folding->folds, struct fold, index);
}

struct arrow {
    guint from, to;
    bool on_cycle;
    bool is_choice; /* a wildcard or MPI_Waitany, which another rank could satisfy instead */
};

/* Of struct arrow. A fold points at itself only when a whole cycle lies inside it. */
GArray *folding_arrows(const struct folding *folding);

const char *role_name(enum role role);

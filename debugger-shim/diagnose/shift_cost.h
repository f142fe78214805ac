/* The cost of one alignment of a call table: how much must be assumed for its ranks' calls to pair up. Calls
 * from different lines may be one collective, as on a root and its workers. Such calls form a class. */
#pragma once

#include "diagnose/shift_search.h"

enum {
    COST_OF_FAULT = 1, /* the one that any hang has */
    COST_OF_SECOND_FAULT = 2,
    COST_IF_COMMON = 1, /* of pairing a call that all ranks make together at other times with another */
    COST_IMPOSSIBLE = 1 << 24, /* of pairing different MPI calls */
};

/* Returns an array of uint32_t in which each call of the table is a class of its own. */
GArray *call_classes_new(const struct call_table *table);
uint32_t call_class_of(GArray *classes, uint32_t call);

/* Puts the calls of one column into one class, with no row shifted, and returns the cost. */
int cost_of_column(const struct call_table *table, GArray *classes, size_t column);

struct alignment {
    const struct call_table *table;
    const GArray *unshifted_costs; /* of int: for each column, that of those before it, and then the total */
    struct shift shift; /* its `classes` start as those of the columns before it, and grow */
    uint64_t cells_read;
};

/* Returns the cost from the shift's column on. If that is above `bound`, so is the result, but it is not
 * exact. */
int cost_of_shift(struct alignment *alignment, int bound);

/* Looks for the column of a call table from which on some rows are shifted against the others, because their
 * ranks made calls that the others did not. docs/internals/out-of-step.md explains the method. */
#pragma once

#include "diagnose/call_table.h"

struct shift {
    size_t column; /* the first in which the two sides' calls disagree */
    GByteArray *sides; /* for each row, an enum shift_side */
    size_t length; /* of the calls that SIDE_LONGER has inserted; 0 if it is not known which side has */
    bool is_repeated; /* it has inserted them again later */
    bool is_place_unsure; /* the inserted calls may also be others, from other lines */
    bool is_certain; /* no other alignment of the table comes close */
    GArray
        *classes; /* of uint32_t, for each call: calls with equal values are one collective of the program */
};

enum shift_side { SIDE_LONGER, SIDE_SHORTER, SIDE_NEITHER };

/* Returns NULL if the rows are in step for all that the table shows. */
struct shift *shift_search(const struct call_table *table);
void shift_free(struct shift *shift);
DEFINE_SCOPED(shift)

static inline uint32_t shift_class(const struct shift *shift, uint32_t call)
{
    return g_array_index(shift->classes, uint32_t, call);
}

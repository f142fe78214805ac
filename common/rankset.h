/* A set of ranks, kept and printed as ranges: 0,4-7. */
#pragma once

#include <glib.h>
#include <stdbool.h>

struct rank_range {
    int first, last;
};

/* A GArray of struct rank_range, in ascending order, with gaps between them. */
typedef GArray rankset;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(rankset, g_array_unref)

rankset *rankset_new(void);
rankset *rankset_parse(const char *text, GError **error);

/* Ranks must be added in roughly ascending order, or the cost is quadratic. */
void rankset_add(rankset *set, int rank);
void rankset_add_range(rankset *set, struct rank_range range);
void rankset_add_all(rankset *set, const rankset *more);

/* For ranks that come in any order: append them, then normalize the set before any other use of it. */
void rankset_append_unsorted(rankset *set, int rank);
void rankset_append_all_unsorted(rankset *set, const rankset *more);
void rankset_normalize(rankset *set);

/* These add the ranks of `some` that `others` has, and that it lacks. */
void rankset_add_common(rankset *set, const rankset *some, const rankset *others);
void rankset_add_difference(rankset *set, const rankset *some, const rankset *others);

bool rankset_has(const rankset *set, int rank);
bool rankset_equal(const rankset *some, const rankset *others);
bool rankset_overlaps(const rankset *some, const rankset *others);
size_t rankset_size(const rankset *set);
int rankset_first(const rankset *set);

enum { RANKSET_SHOWN_RANGES = 6 };

/* A set with more than RANKSET_SHOWN_RANGES ranges is truncated, and followed by its size. */
char *rankset_format(const rankset *set);

/* "rank 3" or "ranks 0,4-7". */
char *rankset_format_with_noun(const rankset *set);

#define FOR_EACH_RANK(rank, set) \
    for (guint rank##_range = 0; rank##_range < (set)->len; rank##_range++) \
        for (int(rank) = g_array_index(set, struct rank_range, rank##_range).first; \
             (rank) <= g_array_index(set, struct rank_range, rank##_range).last; (rank)++)

/* The input is two sets of ranks, on a line each. Every operation is checked against membership alone. */
#include "common/rankset.h"
#include "tests/fuzz/fuzz.h"

/* Some operations take a step for each rank. */
enum { LARGEST_WALKED = 4096 };

static void check_at(int rank, const rankset *a, const rankset *b, const rankset *either, const rankset *both,
                     const rankset *only_a)
{
    bool in_a = rankset_has(a, rank), in_b = rankset_has(b, rank);
    g_assert(rankset_has(either, rank) == (in_a || in_b));
    g_assert(!both ||
             (rankset_has(both, rank) == (in_a && in_b) && rankset_has(only_a, rank) == (in_a && !in_b)));
}

static void check_pair(rankset *a, const rankset *b)
{
    g_autoptr(rankset) either = g_array_copy(a), appended = g_array_copy(a), both = NULL, only_a = NULL;
    rankset_add_all(either, b);
    rankset_append_all_unsorted(appended, b);
    rankset_normalize(appended);
    g_assert(rankset_equal(either, appended));
    g_assert(rankset_overlaps(a, b) == (rankset_size(either) < rankset_size(a) + rankset_size(b)));
    if (rankset_size(a) <= LARGEST_WALKED) {
        rankset_add_common(both = rankset_new(), a, b);
        rankset_add_difference(only_a = rankset_new(), a, b);
    }
    g_array_append_vals(g_array_append_vals(appended, a->data, a->len), b->data, b->len);
    FOR_EACH (const struct rank_range, range, appended) {
        for (int beyond = 0; beyond <= 1; beyond++) {
            check_at(range->first - beyond, a, b, either, both, only_a);
            check_at(range->last + beyond, a, b, either, both, only_a);
        }
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *text = g_strndup((const char *)data, size);
    g_auto(GStrv) lines = g_strsplit(text, "\n", 2);
    g_autoptr(rankset) a = lines[0] ? rankset_parse(lines[0], NULL) : NULL,
                       b = a && lines[1] ? rankset_parse(lines[1], NULL) : NULL;
    g_autofree char *formatted = a ? rankset_format(a) : NULL;
    g_autoptr(rankset) again = a && a->len <= RANKSET_SHOWN_RANGES ? rankset_parse(formatted, NULL) : NULL;
    g_assert(!a || a->len > RANKSET_SHOWN_RANGES || (again && rankset_equal(a, again)));
    if (b)
        check_pair(a, b);
    return 0;
}

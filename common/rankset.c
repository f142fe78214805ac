#include "common/rankset.h"

#include "common/error.h"
#include "common/foreach.h"

#include <string.h>

enum { FEW_RANGES = 16, MAX_RANK = G_MAXINT - 2 };

static struct rank_range *range_at(const rankset *set, guint index)
{
    return &g_array_index(set, struct rank_range, index);
}

static guint first_ending_at_or_after(const rankset *set, int rank)
{
    guint low = 0, high = set->len;
    while (low < high) {
        guint middle = (low + high) / 2;
        if (range_at(set, middle)->last < rank)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

rankset *rankset_new(void)
{
    return g_array_new(FALSE, FALSE, sizeof(struct rank_range));
}

void rankset_add_range(rankset *set, struct rank_range range)
{
    struct rank_range *last = set->len ? range_at(set, set->len - 1) : NULL;
    if (last && range.first >= last->first && range.first <= last->last + 1) {
        last->last = MAX(last->last, range.last);
        return;
    }
    guint start = first_ending_at_or_after(set, range.first - 1), end = start;
    for (; end < set->len && range_at(set, end)->first <= range.last + 1; end++) {
        range.first = MIN(range.first, range_at(set, end)->first);
        range.last = MAX(range.last, range_at(set, end)->last);
    }
    if (end == start) {
        g_array_insert_val(set, start, range);
    } else {
        *range_at(set, start) = range;
        g_array_remove_range(set, start + 1, end - start - 1);
    }
}

void rankset_add(rankset *set, int rank)
{
    rankset_add_range(set, (struct rank_range){ rank, rank });
}

void rankset_add_all(rankset *set, const rankset *more)
{
    if (more->len > FEW_RANGES) {
        rankset_append_all_unsorted(set, more);
        rankset_normalize(set);
        return;
    }
    FOR_EACH (const struct rank_range, range, more)
        rankset_add_range(set, *range);
}

void rankset_append_unsorted(rankset *set, int rank)
{
    g_array_append_vals(set, &(struct rank_range){ rank, rank }, 1);
}

void rankset_append_all_unsorted(rankset *set, const rankset *more)
{
    g_array_append_vals(set, more->data, more->len);
}

static int compare_ranges(const void *left, const void *right)
{
    int a = ((const struct rank_range *)left)->first, b = ((const struct rank_range *)right)->first;
    return (a > b) - (a < b);
}

void rankset_normalize(rankset *set)
{
    g_array_sort(set, compare_ranges);
    guint kept = 0;
    FOR_EACH (const struct rank_range, range, set) {
        struct rank_range *last = kept ? range_at(set, kept - 1) : NULL;
        if (last && range->first <= last->last + 1)
            last->last = MAX(last->last, range->last);
        else
            *range_at(set, kept++) = *range;
    }
    g_array_set_size(set, kept);
}

static bool parse_rank(char *text, int *ret)
{
    guint64 rank = 0;
    bool valid = text && g_ascii_string_to_unsigned(g_strstrip(text), 10, 0, MAX_RANK, &rank, NULL);
    *ret = (int)rank;
    return valid;
}

rankset *rankset_parse(const char *text, GError **error)
{
    g_autoptr(rankset) set = rankset_new();
    g_auto(GStrv) parts = g_strsplit(text, ",", -1);
    bool valid = parts[0] != NULL;
    for (char **part = parts; valid && *part; part++) {
        g_auto(GStrv) ends = g_strsplit(*part, "-", 2);
        struct rank_range range;
        valid = parse_rank(ends[0], &range.first) && parse_rank(ends[1] ? ends[1] : ends[0], &range.last) &&
                range.first <= range.last;
        if (valid)
            rankset_add_range(set, range);
    }
    if (valid)
        return g_steal_pointer(&set);
    g_set_error(error, MPIWHY_ERROR, ERROR_USAGE, "'%s' is not a set of ranks; write one as 0,4-7", text);
    return NULL;
}

bool rankset_has(const rankset *set, int rank)
{
    guint index = first_ending_at_or_after(set, rank);
    return index < set->len && range_at(set, index)->first <= rank;
}

bool rankset_equal(const rankset *some, const rankset *others)
{
    return some->len == others->len &&
           (some->len == 0 || memcmp(some->data, others->data, some->len * sizeof(struct rank_range)) == 0);
}

bool rankset_overlaps(const rankset *some, const rankset *others)
{
    FOR_EACH (const struct rank_range, range, some) {
        guint index = first_ending_at_or_after(others, range->first);
        if (index < others->len && range_at(others, index)->first <= range->last)
            return true;
    }
    return false;
}

static void add_filtered(rankset *set, const rankset *some, const rankset *others, bool wanted)
{
    bool may_interleave = set->len > 0;
    FOR_EACH_RANK (rank, some)
        if (rankset_has(others, rank) == wanted)
            (may_interleave ? rankset_append_unsorted : rankset_add)(set, rank);
    if (may_interleave)
        rankset_normalize(set);
}

void rankset_add_common(rankset *set, const rankset *some, const rankset *others)
{
    add_filtered(set, some, others, true);
}

void rankset_add_difference(rankset *set, const rankset *some, const rankset *others)
{
    add_filtered(set, some, others, false);
}

size_t rankset_size(const rankset *set)
{
    size_t size = 0;
    FOR_EACH (const struct rank_range, range, set)
        size += (size_t)range->last - range->first + 1;
    return size;
}

int rankset_first(const rankset *set)
{
    return range_at(set, 0)->first;
}

char *rankset_format(const rankset *set)
{
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < MIN(set->len, RANKSET_SHOWN_RANGES); i++) {
        g_string_append_printf(text, "%s%d", i ? "," : "", range_at(set, i)->first);
        if (range_at(set, i)->last > range_at(set, i)->first)
            g_string_append_printf(text, "-%d", range_at(set, i)->last);
    }
    if (set->len > RANKSET_SHOWN_RANGES)
        g_string_append_printf(text, ",... (%zu in all)", rankset_size(set));
    return g_string_free(text, FALSE);
}

char *rankset_format_with_noun(const rankset *set)
{
    g_autofree char *ranks = rankset_format(set);
    return g_strconcat(rankset_size(set) == 1 ? "rank " : "ranks ", ranks, NULL);
}

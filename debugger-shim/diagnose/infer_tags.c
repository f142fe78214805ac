#include "diagnose/infer_tags.h"

#include "common/foreach.h"

enum { SEARCH_STEPS = 200000 };

static bool has_one_tag(const struct record_sums *sums, int32_t *tag_ret)
{
    uint64_t tag = sums->count ? sums->tags / sums->count : 0;
    *tag_ret = (int32_t)tag;
    return tag <= INT32_MAX && tag * sums->count == sums->tags &&
           record_hash(tag) * sums->count == sums->hashes;
}

/* Subtracts guesses from `rest`, depth first, until one tag explains it. `picked` gets their indexes. */
static bool search(struct record_sums *rest, const GArray *guesses, GArray *picked)
{
    const int32_t *tags = (const int32_t *)guesses->data;
    guint next = 0;
    int32_t last_tag;
    for (size_t steps = SEARCH_STEPS + guesses->len; steps > 0; steps--) {
        if (has_one_tag(rest, &last_tag))
            return true;
        if (next < guesses->len && rest->count > 1) {
            record_sums_add(rest, tags[next], -1);
            g_array_append_val(picked, next);
            next++;
        } else if (picked->len > 0) {
            guint undone = g_array_index(picked, guint, picked->len - 1);
            g_array_set_size(picked, picked->len - 1);
            record_sums_add(rest, tags[undone], 1);
            /* Another copy of the same tag in its place would only repeat the search. */
            for (next = undone + 1; next < guesses->len && tags[next] == tags[undone];)
                next++;
        } else {
            break;
        }
    }
    return false;
}

static int compare_tags(const void *left, const void *right)
{
    const struct tag_count *a = left, *b = right;
    return (a->tag > b->tag) - (a->tag < b->tag);
}

static GArray *merge_equal_tags(GArray *found)
{
    g_array_sort(found, compare_tags);
    GArray *totals = g_array_new(FALSE, FALSE, sizeof(struct tag_count));
    FOR_EACH (const struct tag_count, item, found) {
        struct tag_count *last =
            totals->len ? &g_array_index(totals, struct tag_count, totals->len - 1) : NULL;
        if (last && last->tag == item->tag)
            last->count += item->count;
        else if (item->count > 0)
            g_array_append_val(totals, *item);
    }
    return totals;
}

GArray *infer_tags(struct record_sums sent, struct record_sums received, GArray *const *guesses,
                   size_t guess_lists)
{
    if (sent.count < received.count)
        return NULL;
    const struct record_sums missing = { sent.count - received.count, sent.tags - received.tags,
                                         sent.hashes - received.hashes };
    g_autoptr(GArray) found = g_array_new(FALSE, FALSE, sizeof(struct tag_count));
    struct record_sums rest = missing;
    struct tag_count last;
    for (size_t list = 0; !has_one_tag(&rest, &last.tag); list++) {
        if (list == guess_lists)
            return NULL;
        g_autoptr(GArray) picked = g_array_new(FALSE, FALSE, sizeof(guint));
        if (!guesses[list] || !search(&rest, guesses[list], picked)) {
            rest = missing;
            continue;
        }
        FOR_EACH (const guint, position, picked) {
            struct tag_count one = { g_array_index(guesses[list], int32_t, *position), 1 };
            g_array_append_val(found, one);
        }
    }
    last.count = rest.count;
    g_array_append_val(found, last);
    return merge_equal_tags(found);
}

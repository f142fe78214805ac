#include "snapshot/intercomm_pairing.h"

/* Pairing compares every two ends. */
enum { MAX_ENDS = 4096 };

static bool shapes_fit(const struct record_context *a, const struct record_context *b)
{
    return ((a->flags ^ b->flags) & CONTEXT_SEEKS) && a->port == b->port && a->size == b->remote_size &&
           a->remote_size == b->size;
}

bool bridge_ends_fit(const struct record_context *a, const struct record_context *b)
{
    return shapes_fit(a, b) && a->opened <= b->closed && b->opened <= a->closed;
}

static bool share_clock(const struct snapshot *snapshot, const struct bridge_end *a,
                        const struct bridge_end *b)
{
    return snapshot_rank(snapshot, a->rank)->id.host == snapshot_rank(snapshot, b->rank)->id.host;
}

/* Without a common clock, the only end that fits is the right one just if the right one is surely among those
 * seen. */
static struct bridge_end *only_fit(const struct snapshot *snapshot, GArray *ends,
                                   const struct bridge_end *seeker, bool sees_all)
{
    int parent = seeker->row->port ? -1 : snapshot_rank(snapshot, seeker->rank)->id.parent;
    struct bridge_end *found = NULL;
    FOR_EACH (struct bridge_end, end, ends) {
        if (end->other || (parent >= 0 && parent != end->rank) ||
            !(share_clock(snapshot, seeker, end) ? bridge_ends_fit : shapes_fit)(seeker->row, end->row))
            continue;
        if (found)
            return NULL;
        found = end;
    }
    bool is_named = parent >= 0 || seeker->row->port;
    return found && (is_named || sees_all || share_clock(snapshot, seeker, found)) ? found : NULL;
}

static int earliest_closed_first(const void *left, const void *right)
{
    uint64_t a = ((const struct bridge_end *)left)->row->closed,
             b = ((const struct bridge_end *)right)->row->closed;
    return (a > b) - (a < b);
}

GArray *bridge_ends_pair(const struct snapshot *snapshot)
{
    GArray *ends = g_array_new(FALSE, FALSE, sizeof(struct bridge_end));
    for (int rank = 0; rank < snapshot_size(snapshot); rank++)
        FOR_EACH (const struct record_context, row,
                  snapshot_rank(snapshot, rank)->queues.record[RECORD_CONTEXTS])
            if (is_bridge_end(row))
                g_array_append_vals(ends, &(struct bridge_end){ rank, row, NULL }, 1);
    if (ends->len == 0)
        return ends;
    bool sees_all = true;
    FOR_EACH (const struct rank, rank, snapshot->ranks)
        sees_all &= rank_is_recorded(rank);
    g_array_sort(ends, earliest_closed_first);
    /* A client that waited in line overlaps with the accepts before its own, which are taken by then. */
    for (bool paired_some = ends->len <= MAX_ENDS; paired_some;) {
        paired_some = false;
        FOR_EACH (struct bridge_end, seeker, ends) {
            struct bridge_end *other = !seeker->other && (seeker->row->flags & CONTEXT_SEEKS)
                                           ? only_fit(snapshot, ends, seeker, sees_all)
                                           : NULL;
            if (other) {
                seeker->other = other;
                other->other = seeker;
                paired_some = true;
            }
        }
    }
    return ends;
}

#include "snapshot/intercomm_pairing.h"

/* Pairing compares every two ends, so their number is limited. */
enum { MAX_ENDS = 4096 };

static bool arguments_match(const struct record_context *a, const struct record_context *b)
{
    return ((a->flags ^ b->flags) & CONTEXT_SEEKS) && a->port == b->port && a->size == b->remote_size &&
           a->remote_size == b->size;
}

bool intercomm_ends_match(const struct record_context *a, const struct record_context *b)
{
    return arguments_match(a, b) && a->opened <= b->closed && b->opened <= a->closed;
}

static bool share_clock(const struct snapshot *snapshot, const struct intercomm_end *a,
                        const struct intercomm_end *b)
{
    return snapshot_rank(snapshot, a->rank)->id.host == snapshot_rank(snapshot, b->rank)->id.host;
}

/* `client` is the end that connected or was spawned. Ends on different nodes share no clock, so a single
 * match is accepted only if the right end is certain to be among the candidates. */
static struct intercomm_end *find_only_match(const struct snapshot *snapshot, GArray *ends,
                                             const struct intercomm_end *client, bool all_are_recorded)
{
    int parent = client->row->port ? -1 : snapshot_rank(snapshot, client->rank)->id.parent;
    struct intercomm_end *found = NULL;
    FOR_EACH (struct intercomm_end, end, ends) {
        if (end->other || (parent >= 0 && parent != end->rank) ||
            !(share_clock(snapshot, client, end) ? intercomm_ends_match : arguments_match)(client->row,
                                                                                           end->row))
            continue;
        if (found)
            return NULL;
        found = end;
    }
    bool is_named = parent >= 0 || client->row->port;
    return found && (is_named || all_are_recorded || share_clock(snapshot, client, found)) ? found : NULL;
}

static int earliest_closed_first(const void *left, const void *right)
{
    uint64_t a = ((const struct intercomm_end *)left)->row->closed,
             b = ((const struct intercomm_end *)right)->row->closed;
    return (a > b) - (a < b);
}

GArray *intercomm_pair_ends(const struct snapshot *snapshot)
{
    GArray *ends = g_array_new(FALSE, FALSE, sizeof(struct intercomm_end));
    for (int rank = 0; rank < snapshot_size(snapshot); rank++)
        FOR_EACH (const struct record_context, row,
                  snapshot_rank(snapshot, rank)->queues.record[RECORD_CONTEXTS])
            if (context_spans_worlds(row) && row->opened)
                g_array_append_vals(ends, &(struct intercomm_end){ rank, row, NULL }, 1);
    if (ends->len == 0)
        return ends;
    bool all_are_recorded = true;
    FOR_EACH (const struct rank, rank, snapshot->ranks)
        all_are_recorded &= rank_is_recorded(rank);
    g_array_sort(ends, earliest_closed_first);
    /* A client that had to queue overlaps in time with the accepts before its own. The ends are taken in the
     * order in which they closed, so those accepts are already paired. */
    for (bool made_progress = ends->len <= MAX_ENDS; made_progress;) {
        made_progress = false;
        FOR_EACH (struct intercomm_end, client, ends) {
            struct intercomm_end *other = !client->other && (client->row->flags & CONTEXT_SEEKS)
                                              ? find_only_match(snapshot, ends, client, all_are_recorded)
                                              : NULL;
            if (other) {
                client->other = other;
                other->other = client;
                made_progress = true;
            }
        }
    }
    return ends;
}

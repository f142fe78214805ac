/* Some members have called MPI_Win_free after fewer fences than others have made. A library may pair the two
 * calls, so those members may be long gone, while the others hang in their own MPI_Win_free. */
#include "diagnose/cause_search.h"
#include "report/comm_names.h"
#include "report/format.h"
#include "snapshot/call_kinds.h"

#include <inttypes.h>

enum { MOST_FENCES_COMPARED = 1 << 20 };

/* The only collectives on a window are its fences and, last of all, MPI_Win_free. */
struct member_fences {
    uint64_t count;
    const struct record_step *win_free; /* NULL until it has called that */
};

struct fence_counts {
    uint64_t fewest, most;
    rankset *behind; /* those that freed the window after fewer than the most; the first made `fewest` */
    rankset *ahead;
};

static struct member_fences fences_of(const struct wait_state *state, int rank, uint64_t id)
{
    const struct record_context *window = index_context(state->index, rank, id);
    const struct record_step *last = window ? index_step(state->index, rank, id, window->steps) : NULL;
    if (!last || rank_has_flag(snapshot_rank(state->snapshot, rank), PROCESS_LOST_TRACK))
        return (struct member_fences){ 0 };
    bool has_freed = !call_info_of(last->call)->only_moves_data;
    return (struct member_fences){ window->steps - has_freed, has_freed ? last : NULL };
}

static void fence_counts_clear(struct fence_counts *counts)
{
    g_array_unref(counts->behind);
    g_array_unref(counts->ahead);
}

static struct fence_counts count_fences(const struct wait_state *state, const struct collective *collective)
{
    struct fence_counts counts = { 0, 0, rankset_new(), rankset_new() };
    FOR_EACH_RANK (rank, collective->members)
        counts.most = MAX(counts.most, fences_of(state, rank, collective->comm_id).count);
    FOR_EACH_RANK (rank, collective->members) {
        struct member_fences own = fences_of(state, rank, collective->comm_id);
        if (own.count == counts.most) {
            rankset_add(counts.ahead, rank);
        } else if (own.win_free) {
            counts.fewest = counts.behind->len == 0 ? own.count : counts.fewest;
            rankset_add(counts.behind, rank);
        }
    }
    return counts;
}

/* Returns the number of the first fence of `ahead` that `behind` left out, or 0 if their paths cannot tell.
 */
static uint64_t find_skipped(const struct wait_state *state, uint64_t id, int behind, int ahead,
                             uint64_t made)
{
    uint64_t seq = minus_or_zero(made, MOST_FENCES_COMPARED) + 1;
    for (bool agreed = seq == 1; seq <= made; seq++) {
        const struct stack *ours = collective_path(state, behind, id, seq),
                           *theirs = collective_path(state, ahead, id, seq);
        if (ours && theirs && ours != theirs)
            return agreed && ours == collective_path(state, ahead, id, seq + 1) ? seq : 0;
        agreed = ours && theirs;
        if (seq == made && !agreed)
            return 0;
    }
    return seq;
}

static void cite_calls(const struct wait_state *state, struct finding *finding,
                       const struct fence_counts *counts)
{
    uint64_t id = finding->dep->comm_id;
    int behind = rankset_first(counts->behind), ahead = rankset_first(counts->ahead);
    uint64_t skipped = find_skipped(state, id, behind, ahead, counts->fewest);
    const struct stack *path = collective_path(state, ahead, id, skipped);
    if (path) {
        struct cited_call *cited =
            finding_cite(finding, 0, g_strdup_printf("the MPI_Win_fence that rank %d skipped", behind));
        cited->path = path;
        FOR_EACH_RANK (rank, counts->ahead)
            if (collective_path(state, rank, id, skipped) == path)
                rankset_add(cited->ranks, rank);
    }
    const struct record_step *win_free = index_step(state->index, behind, id, counts->fewest + 1);
    g_autofree char *made = format_count((int64_t)counts->fewest, "fence");
    struct cited_call *cited =
        finding_cite(finding, win_free->site, g_strdup_printf("%s after %s", win_free->call, made));
    cited->path = collective_path(state, behind, id, win_free->number);
    FOR_EACH_RANK (rank, counts->behind) {
        const struct record_step *own = fences_of(state, rank, id).win_free;
        if (own && own->number == win_free->number && own->site == win_free->site &&
            collective_path(state, rank, id, own->number) == cited->path)
            rankset_add(cited->ranks, rank);
    }
}

static bool blame_fences(struct cause_search *search, const struct dependency *dep)
{
    struct fence_counts counts = count_fences(search->state, dep->collective);
    bool differ = counts.behind->len > 0;
    if (differ) {
        struct finding *finding = search_add_finding(search, dep);
        finding->collective = dep->collective;
        bool few_are_ahead = rankset_size(counts.ahead) < rankset_size(counts.behind);
        rankset_add_all(finding->culprits, few_are_ahead ? counts.ahead : counts.behind);
        rankset_add_all(finding->directly_blocked, search->blocked);
        cite_calls(search->state, finding, &counts);
    }
    fence_counts_clear(&counts);
    return differ;
}

void find_skipped_fence(struct cause_search *search)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    FOR_EACH_RANK (rank, search->blocked)
        FOR_EACH_DEP (dep, &search->state->ranks[rank])
            if (dep->collective && dep->context && dep->context->kind == CONTEXT_WINDOW &&
                dep_is_blocked(dep) && g_hash_table_add(seen, GSIZE_TO_POINTER(dep->comm_id)) &&
                blame_fences(search, dep))
                return;
}

struct explanation explain_skipped_fence(struct formatter *fmt, const struct finding *finding)
{
    struct fence_counts counts = count_fences(fmt->state, finding->collective);
    const char *headline =
        fmt_printf(fmt, "%s skipped MPI_Win_fence: %s called MPI_Win_free after %s, but %s %s made %" PRIu64,
                   fmt_ranks(fmt, counts.behind),
                   fmt_plural(counts.behind, "it", fmt_printf(fmt, "rank %d", rankset_first(counts.behind))),
                   fmt_take(fmt, format_count((int64_t)counts.fewest, "fence")), fmt_ranks(fmt, counts.ahead),
                   fmt_plural(counts.ahead, "has", "have"), counts.most);
    fence_counts_clear(&counts);
    return (struct explanation){
        headline,
        "MPI_Win_fence is collective: every rank of the window must call it, even with nothing to put or get",
    };
}

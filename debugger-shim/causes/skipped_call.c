/* Some ranks are in a collective, and the others wait for them. Either those others skipped the collective,
 * or the ranks in it skipped a send or a receive. Both mistakes lead to the same state, so the smaller side
 * is blamed, unless the recent calls of a loop show which side left a call out. */
#include "diagnose/cause_search.h"
#include "report/format_waits.h"
#include "snapshot/call_kinds.h"

typedef bool call_test(const struct record_past_call *past, const struct dependency *wanted);

/* Whether the rank made the wanted call in the previous iteration of a loop, but not in this one. An
 * iteration runs from one call at the site where the rank now waits to the next call there. */
static bool skipped_in_loop(const struct wait_state *state, int i, call_test *is_wanted,
                            const struct dependency *wanted)
{
    const struct rank *rank = snapshot_rank(state->snapshot, i);
    const GArray *waits = state->ranks[i].waits;
    const struct recorder_table *calls = rank->queues.record[RECORD_PAST_CALLS];
    const struct record_thread *thread =
        waits->len == 1 ? rank_thread_record(rank, g_array_index(waits, struct wait, 0).thread->tid) : NULL;
    /* A site in a library is the same for all of the user's lines, so it marks no iteration. */
    if (thread && location_library(snapshot_location(state->snapshot, thread->site)))
        return false;
    bool in_previous_iteration = false;
    for (guint n = thread && calls ? calls->len : 0; n > 0; n--) {
        const struct record_past_call *past = &g_array_index(calls, struct record_past_call, n - 1);
        const struct record_context *context = rank_context(rank, past->context);
        if (past->site == thread->site) {
            if (in_previous_iteration || past->repeats > 1)
                return false;
            in_previous_iteration = true;
        } else if (context && context->id == wanted->comm_id && is_wanted(past, wanted)) {
            return in_previous_iteration;
        }
    }
    return false;
}

static bool is_other_end(const struct record_past_call *past, const struct dependency *p2p)
{
    bool same_tag = past->tag == p2p->tag || past->tag == RECORD_ANY || p2p->tag == RECORD_ANY;
    return past->kind == (p2p->kind == DEP_RECEIVE ? OPERATION_SEND : OPERATION_RECEIVE) &&
           past->peer == p2p->rank && same_tag;
}

static bool is_same_collective(const struct record_past_call *past, const struct dependency *inside)
{
    return past->kind == OPERATION_COLLECTIVE && past->site == inside->site;
}

static size_t count_entered(const struct collective *collective)
{
    return rankset_size(collective->members) - rankset_size(collective->missing);
}

/* The few that are absent are not to blame if they all wait for a still smaller group. */
static bool is_minority_absent(const struct wait_state *state, const struct collective *collective)
{
    size_t absent = rankset_size(collective->absent);
    if (absent >= count_entered(collective))
        return false;
    g_autoptr(rankset) awaited = wait_state_awaited_by(state, collective->absent, ~0U);
    return rankset_size(awaited) >= absent;
}

/* A collective that some ranks have already left is earlier in the program than one that none has. */
static bool is_likelier_skipped(const struct collective *a, const struct collective *b)
{
    size_t a_passed = count_entered(a) - rankset_size(a->inside),
           b_passed = count_entered(b) - rankset_size(b->inside);
    return a_passed != b_passed ? a_passed > b_passed : count_entered(a) > count_entered(b);
}

/* A dependency whose partner may have skipped its call. */
struct suspect {
    const struct dependency *dep; /* NULL for none */
    bool skipped_in_loop;
};

static struct suspect suspect_collective(const struct wait_state *state, const rankset *root)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    const struct dependency *best = NULL;
    FOR_EACH_RANK (rank, root) {
        FOR_EACH_DEP (dep, &state->ranks[rank]) {
            const struct collective *collective = dep->collective;
            if (!collective || !dep_is_blocked(dep) || !g_hash_table_add(seen, dep->collective) ||
                !rankset_overlaps(collective->absent, root))
                continue;
            bool all_skipped = true;
            FOR_EACH_RANK (absent, collective->absent)
                all_skipped &=
                    !rankset_has(root, absent) || skipped_in_loop(state, absent, is_same_collective, dep);
            if (all_skipped && dep->context)
                return (struct suspect){ dep, true };
            if (is_minority_absent(state, collective) &&
                (!best || is_likelier_skipped(collective, best->collective)))
                best = dep;
        }
    }
    return (struct suspect){ best, false };
}

/* Fills `partners` with the ranks in a collective that the root's dependencies of this kind wait for. */
static struct suspect suspect_p2p(const struct cause_search *search, enum dependency_kind kind,
                                  rankset *partners)
{
    const struct wait_state *state = search->state;
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    const struct dependency *first = NULL;
    FOR_EACH_RANK (rank, search->root) {
        FOR_EACH_DEP (dep, &state->ranks[rank]) {
            if (dep->kind != kind || !dep_is_blocked(dep) || !g_hash_table_add(seen, (void *)dep->awaited))
                continue;
            FOR_EACH_RANK (partner, dep->awaited)
                if (partner != rank && rankset_has(search->root, partner) &&
                    rank_state_is_blocked_by(&state->ranks[partner], DEP_COLLECTIVE))
                    rankset_append_unsorted(partners, partner);
            if (!first && partners->len > 0)
                first = dep;
        }
    }
    rankset_normalize(partners);
    return (struct suspect){ first, first && first->peer >= 0 &&
                                        skipped_in_loop(state, first->peer, is_other_end, first) };
}

static void add_finding(struct cause_search *search, struct suspect suspect, const rankset *culprits)
{
    struct finding *finding = search_add_finding(search, suspect.dep);
    finding->collective = suspect.dep->collective;
    finding->skipped_in_loop = suspect.skipped_in_loop;
    finding->blame = suspect.skipped_in_loop ? BLAME_CERTAIN : BLAME_LIKELY;
    rankset_add_common(finding->culprits, culprits, search->root);
    rankset_add_all(finding->directly_blocked, search->root);
}

/* Two causes share this rule: one for the collectives of windows, and one for all others. */
void find_skipped_collective(struct cause_search *search)
{
    struct suspect collective = suspect_collective(search->state, search->root);
    const struct dependency *dep = collective.dep;
    if (!dep)
        return;
    bool on_window =
        dep->context ? dep->context->kind == CONTEXT_WINDOW : call_info_of(dep->call)->is_on_window;
    if (on_window != (search->cause == CAUSE_SKIPPED_RMA_COLLECTIVE))
        return;
    g_autoptr(rankset) partners = rankset_new();
    struct suspect p2p = suspect_p2p(search, DEP_RECEIVE, partners);
    if (!p2p.dep)
        p2p = suspect_p2p(search, DEP_SEND, partners);
    if (collective.skipped_in_loop || !p2p.skipped_in_loop)
        add_finding(search, collective, dep->collective->absent);
}

void find_skipped_p2p(struct cause_search *search)
{
    g_autoptr(rankset) partners = rankset_new();
    struct suspect p2p =
        suspect_p2p(search, search->cause == CAUSE_SKIPPED_SEND ? DEP_RECEIVE : DEP_SEND, partners);
    if (p2p.dep)
        add_finding(search, p2p, partners);
}

struct explanation explain_skipped_collective(struct formatter *fmt, const struct finding *finding)
{
    const rankset *absent = finding->culprits, *inside = finding->collective->inside;
    const char *who = fmt_ranks(fmt, absent);
    return (struct explanation){
        fmt_printf(fmt, "%s never entered %s, where %s %s; %s in %s instead", who,
                   fmt_collective(fmt, finding->dep), fmt_ranks(fmt, inside),
                   fmt_plural(inside, "waits", "wait"), fmt_plural(absent, "it is", "they are"),
                   fmt_calls(fmt, absent)),
        finding->skipped_in_loop
            ? fmt_printf(fmt,
                         "%s made this call the time before, and skipped it now; every member must make it",
                         who)
            : fmt_printf(fmt,
                         "every member must make this call, even with no data; either %s skipped it, or the "
                         "others skipped what %s for",
                         who, fmt_plural(absent, "it waits", "they wait")),
    };
}

static const char *p2p_help(struct formatter *fmt, const struct finding *finding, const char *call)
{
    const char *culprits = fmt_ranks(fmt, finding->culprits);
    if (finding->skipped_in_loop)
        return fmt_printf(
            fmt, "%s made this %s the time before, and skipped it now; both ends must take the same branches",
            culprits, call);
    return fmt_printf(
        fmt,
        "either %s skipped a %s or makes it too late, or rank %d has one call too many; compare their "
        "branches and loop counts",
        culprits, call, finding->dep->rank);
}

struct explanation explain_skipped_send(struct formatter *fmt, const struct finding *finding)
{
    return (struct explanation){
        fmt_printf(fmt, "%s, but %s went on to %s without sending it", fmt_receive_clause(fmt, finding->dep),
                   fmt_ranks(fmt, finding->culprits), fmt_calls(fmt, finding->culprits)),
        p2p_help(fmt, finding, "send"),
    };
}

struct explanation explain_skipped_receive(struct formatter *fmt, const struct finding *finding)
{
    const struct dependency *dep = finding->dep;
    return (struct explanation){
        fmt_printf(fmt, "rank %d waits to send %s to %s, but %s went on to %s without receiving it",
                   dep->rank, fmt_tag(fmt, dep->tag), fmt_peer(fmt, dep->peer),
                   fmt_ranks(fmt, finding->culprits), fmt_calls(fmt, finding->culprits)),
        p2p_help(fmt, finding, "receive"),
    };
}

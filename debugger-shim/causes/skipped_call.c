/* Some ranks are in a collective, and the others wait for them. The same state can come from either side's
 * mistake, so the smaller side is blamed, unless the recent calls tell better. */
#include "diagnose/rules.h"
#include "diagnose/rules/loop_history.h"

static size_t count_awaited_by(const struct wait_state *state, const rankset *ranks)
{
    g_autoptr(rankset) awaited = rankset_new();
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    FOR_EACH_RANK (rank, ranks)
        FOR_EACH_DEP (dep, &state->ranks[rank])
            if (dep_is_blocked(dep) && g_hash_table_add(seen, (void *)dep->awaited))
                rankset_append_all_unsorted(awaited, dep->awaited);
    rankset_normalize(awaited);
    return rankset_size(awaited);
}

static size_t count_entered(const struct collective_instance *collective)
{
    return rankset_size(collective->members) - rankset_size(collective->missing);
}

static bool lacks_a_minority(const struct wait_state *state, const struct collective_instance *collective)
{
    size_t absent = rankset_size(collective->absent);
    return absent < count_entered(collective) && count_awaited_by(state, collective->absent) >= absent;
}

/* A collective that some have come through is earlier in the program than one that none has. */
static bool is_likelier_skipped(const struct collective_instance *a, const struct collective_instance *b)
{
    size_t a_passed = count_entered(a) - rankset_size(a->inside),
           b_passed = count_entered(b) - rankset_size(b->inside);
    return a_passed != b_passed ? a_passed > b_passed : count_entered(a) > count_entered(b);
}

struct suspect {
    const struct dependency *dep;
    bool skipped_in_loop;
};

static struct suspect skipped_collective(const struct wait_state *state, const rankset *root)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    const struct dependency *best = NULL;
    FOR_EACH_RANK (rank, root) {
        FOR_EACH_DEP (dep, &state->ranks[rank]) {
            const struct collective_instance *collective = dep->collective;
            if (!collective || !dep_is_blocked(dep) || !g_hash_table_add(seen, dep->collective) ||
                !rankset_overlaps(collective->absent, root))
                continue;
            bool all_skipped = true;
            FOR_EACH_RANK (absent, collective->absent)
                all_skipped &= !rankset_has(root, absent) || strayed_from_collective(state, absent, dep);
            if (all_skipped && dep->context)
                return (struct suspect){ dep, true };
            if (lacks_a_minority(state, collective) &&
                (!best || is_likelier_skipped(collective, best->collective)))
                best = dep;
        }
    }
    return (struct suspect){ best, false };
}

static bool is_in_collective(const struct rank_state *rank_state)
{
    FOR_EACH_DEP (dep, rank_state)
        if (dep->kind == DEP_COLLECTIVE && dep_is_blocked(dep))
            return true;
    return false;
}

static void add_partners(const struct wait_state *state, const rankset *root,
                         const struct dependency *transfer, rankset *partners)
{
    FOR_EACH_RANK (partner, transfer->awaited)
        if (partner != transfer->rank && rankset_has(root, partner) &&
            is_in_collective(&state->ranks[partner]))
            rankset_append_unsorted(partners, partner);
}

/* Fills `partners` with the ranks in a collective that transfers of this kind wait for. */
static struct suspect skipped_transfer(const struct wait_state *state, const rankset *root,
                                       enum dependency_kind kind, rankset *partners)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    struct suspect suspect = { 0 };
    FOR_EACH_RANK (rank, root) {
        FOR_EACH_DEP (dep, &state->ranks[rank]) {
            if (dep->kind != kind || !dep_is_blocked(dep) || !g_hash_table_add(seen, (void *)dep->awaited))
                continue;
            add_partners(state, root, dep, partners);
            if (!suspect.dep && partners->len > 0)
                suspect = (struct suspect){ dep, strayed_from_transfer(state, dep) };
        }
    }
    rankset_normalize(partners);
    return suspect;
}

static void blame_absent(struct suspect collective, const rankset *root, GArray *findings)
{
    const struct dependency *dep = collective.dep;
    bool on_window =
        dep->context ? dep->context->kind == CONTEXT_WINDOW : g_str_has_prefix(dep->call ?: "", "MPI_Win_f");
    struct finding *finding =
        findings_add(findings, on_window ? CAUSE_RMA_SYNC : CAUSE_COLLECTIVE_MISSING, dep);
    finding->collective = dep->collective;
    finding->skipped_in_loop = collective.skipped_in_loop;
    rankset_add_common(finding->culprits, dep->collective->absent, root);
    rankset_add_all(finding->directly_blocked, root);
}

bool rule_skipped_call(const struct wait_state *state, const rankset *root, GArray *findings)
{
    g_autoptr(rankset) partners = rankset_new();
    struct suspect collective = skipped_collective(state, root),
                   transfer = skipped_transfer(state, root, DEP_RECEIVE, partners);
    if (!transfer.dep)
        transfer = skipped_transfer(state, root, DEP_SEND, partners);
    if (collective.dep && (collective.skipped_in_loop || !transfer.skipped_in_loop)) {
        blame_absent(collective, root, findings);
    } else if (transfer.dep) {
        enum cause cause =
            transfer.dep->kind == DEP_RECEIVE ? CAUSE_NO_MATCHING_SEND : CAUSE_NO_MATCHING_RECEIVE;
        struct finding *finding = findings_add(findings, cause, transfer.dep);
        finding->skipped_in_loop = transfer.skipped_in_loop;
        rankset_add_all(finding->culprits, partners);
        rankset_add_all(finding->directly_blocked, root);
    }
    return collective.dep || transfer.dep;
}

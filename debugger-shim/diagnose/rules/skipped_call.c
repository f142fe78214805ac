/* Some ranks are in a collective, and the others wait for them. The same state can come from either side's
 * mistake, so the smaller side is blamed, unless the recent calls tell better. */
#include "diagnose/rules.h"
#include "diagnose/rules/loop_history.h"

static size_t count_awaited_by(const struct scene *scene, const rankset *ranks)
{
    g_autoptr(rankset) awaited = rankset_new();
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    FOR_EACH_RANK (rank, ranks)
        FOR_EACH_NEED (need, &scene->actors[rank])
            if (need_is_blocked(need) && g_hash_table_add(seen, (void *)need->awaited))
                rankset_append_all_unsorted(awaited, need->awaited);
    rankset_normalize(awaited);
    return rankset_size(awaited);
}

static size_t count_entered(const struct gathering *gathering)
{
    return rankset_size(gathering->members) - rankset_size(gathering->missing);
}

static bool lacks_a_minority(const struct scene *scene, const struct gathering *gathering)
{
    size_t absent = rankset_size(gathering->absent);
    return absent < count_entered(gathering) && count_awaited_by(scene, gathering->absent) >= absent;
}

/* A collective that some have come through is earlier in the program than one that none has. */
static bool is_likelier_skipped(const struct gathering *a, const struct gathering *b)
{
    size_t a_passed = count_entered(a) - rankset_size(a->inside),
           b_passed = count_entered(b) - rankset_size(b->inside);
    return a_passed != b_passed ? a_passed > b_passed : count_entered(a) > count_entered(b);
}

struct suspect {
    const struct need *need;
    bool strayed;
};

static struct suspect skipped_collective(const struct scene *scene, const rankset *origin)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    const struct need *best = NULL;
    FOR_EACH_RANK (rank, origin) {
        FOR_EACH_NEED (need, &scene->actors[rank]) {
            const struct gathering *gathering = need->gathering;
            if (!gathering || !need_is_blocked(need) || !g_hash_table_add(seen, need->gathering) ||
                !rankset_overlaps(gathering->absent, origin))
                continue;
            bool all_strayed = true;
            FOR_EACH_RANK (absent, gathering->absent)
                all_strayed &= !rankset_has(origin, absent) || strayed_from_collective(scene, absent, need);
            if (all_strayed && need->context)
                return (struct suspect){ need, true };
            if (lacks_a_minority(scene, gathering) &&
                (!best || is_likelier_skipped(gathering, best->gathering)))
                best = need;
        }
    }
    return (struct suspect){ best, false };
}

static bool is_in_collective(const struct actor *actor)
{
    FOR_EACH_NEED (need, actor)
        if (need->kind == NEED_MEMBERS && need_is_blocked(need))
            return true;
    return false;
}

static void add_partners(const struct scene *scene, const rankset *origin, const struct need *transfer,
                         rankset *partners)
{
    FOR_EACH_RANK (partner, transfer->awaited)
        if (partner != transfer->rank && rankset_has(origin, partner) &&
            is_in_collective(&scene->actors[partner]))
            rankset_append_unsorted(partners, partner);
}

/* Fills `partners` with the ranks in a collective that transfers of this kind wait for. */
static struct suspect skipped_transfer(const struct scene *scene, const rankset *origin, enum need_kind kind,
                                       rankset *partners)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    struct suspect suspect = { 0 };
    FOR_EACH_RANK (rank, origin) {
        FOR_EACH_NEED (need, &scene->actors[rank]) {
            if (need->kind != kind || !need_is_blocked(need) ||
                !g_hash_table_add(seen, (void *)need->awaited))
                continue;
            add_partners(scene, origin, need, partners);
            if (!suspect.need && partners->len > 0)
                suspect = (struct suspect){ need, strayed_from_transfer(scene, need) };
        }
    }
    rankset_normalize(partners);
    return suspect;
}

static void blame_absent(struct suspect collective, const rankset *origin, GArray *findings)
{
    const struct need *need = collective.need;
    bool on_window = need->context ? need->context->kind == CONTEXT_WINDOW
                                   : g_str_has_prefix(need->call ?: "", "MPI_Win_f");
    struct finding *finding =
        findings_add(findings, on_window ? CAUSE_RMA_SYNC : CAUSE_COLLECTIVE_MISSING, need);
    finding->gathering = need->gathering;
    finding->strayed = collective.strayed;
    rankset_add_common(finding->culprits, need->gathering->absent, origin);
    rankset_add_all(finding->held, origin);
}

bool rule_skipped_call(const struct scene *scene, const rankset *origin, GArray *findings)
{
    g_autoptr(rankset) partners = rankset_new();
    struct suspect collective = skipped_collective(scene, origin),
                   transfer = skipped_transfer(scene, origin, NEED_MESSAGE, partners);
    if (!transfer.need)
        transfer = skipped_transfer(scene, origin, NEED_RECEIVE, partners);
    if (collective.need && (collective.strayed || !transfer.strayed)) {
        blame_absent(collective, origin, findings);
    } else if (transfer.need) {
        enum cause cause =
            transfer.need->kind == NEED_MESSAGE ? CAUSE_NO_MATCHING_SEND : CAUSE_NO_MATCHING_RECEIVE;
        struct finding *finding = findings_add(findings, cause, transfer.need);
        finding->strayed = transfer.strayed;
        rankset_add_all(finding->culprits, partners);
        rankset_add_all(finding->held, origin);
    }
    return collective.need || transfer.need;
}

#include "diagnose/cause_search.h"

#include "diagnose/first_error.h"

const struct cause_spec cause_specs[CAUSE_COUNT] = {
#define CAUSE(id, ...) { __VA_ARGS__ },
#include "causes/causes.def"
};

struct finding *search_add_finding(struct cause_search *search, const struct dependency *dep)
{
    struct finding finding = {
        search->cause, false, rankset_new(), rankset_new(), rankset_new(), .dep = dep
    };
    finding.blame = cause_has(search->cause, BLAMES_NOBODY)          ? BLAME_NOBODY
                    : cause_has(search->cause, BLAMES_LIKELIER_SIDE) ? BLAME_LIKELY
                                                                     : BLAME_CERTAIN;
    g_array_append_val(search->findings, finding);
    return &g_array_index(search->findings, struct finding, search->findings->len - 1);
}

static void clear_cited_call(void *data)
{
    const struct cited_call *cited = data;
    g_array_unref(cited->ranks);
    g_free(cited->what);
}

struct cited_call *finding_cite(struct finding *finding, uint64_t site, char *what)
{
    if (!finding->calls) {
        finding->calls = g_array_new(FALSE, FALSE, sizeof(struct cited_call));
        g_array_set_clear_func(finding->calls, clear_cited_call);
    }
    struct cited_call cited = { rankset_new(), what, .site = site };
    g_array_append_val(finding->calls, cited);
    return &g_array_index(finding->calls, struct cited_call, finding->calls->len - 1);
}

void finding_clear(void *finding)
{
    const struct finding *cleared = finding;
    g_array_unref(cleared->culprits);
    g_array_unref(cleared->directly_blocked);
    g_array_unref(cleared->waiting);
    if (cleared->calls)
        g_array_unref(cleared->calls);
}

struct finding *search_blame_root(struct cause_search *search, const struct dependency *dep)
{
    struct finding *finding = search_add_finding(search, dep);
    rankset_add_all(finding->culprits, search->root);
    rankset_add_all(finding->directly_blocked, search->root);
    return finding;
}

void search_blame_ranks(struct cause_search *search, const rankset *ranks)
{
    struct finding *finding = search_add_finding(search, NULL);
    rankset_add_all(finding->culprits, ranks);
    rankset_add_all(finding->directly_blocked, ranks);
}

/* Adds the candidates that wait directly for the root to `waiters`, and those whom they wait for in it to
 * `awaited`. Returns the first such dependency. A set that many dependencies share is read only once. */
static const struct dependency *find_waiters(const struct wait_state *state, const rankset *root,
                                             const rankset *candidates, rankset *waiters, rankset *awaited)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL), overlapping = g_hash_table_new(NULL, NULL);
    const struct dependency *example = NULL;
    FOR_EACH_RANK (rank, candidates) {
        FOR_EACH_DEP (dep, &state->ranks[rank]) {
            if (dep->awaited && g_hash_table_add(seen, (void *)dep->awaited)) {
                FOR_EACH_RANK (other, dep->awaited) {
                    if (rankset_has(root, other)) {
                        rankset_append_unsorted(awaited, other);
                        g_hash_table_add(overlapping, (void *)dep->awaited);
                    }
                }
            }
            if (g_hash_table_contains(overlapping, dep->awaited)) {
                rankset_add(waiters, rank);
                example = example ?: dep;
            }
        }
    }
    rankset_normalize(awaited);
    return example;
}

void search_blame_awaited(struct cause_search *search)
{
    g_autoptr(rankset) explained = rankset_new(), rest = rankset_new(), waiters = rankset_new(),
                       awaited = rankset_new();
    FOR_EACH (const struct finding, earlier, search->findings)
        rankset_append_all_unsorted(explained, earlier->directly_blocked);
    rankset_normalize(explained);
    rankset_add_difference(rest, search->blocked, explained);
    const struct dependency *dep = find_waiters(search->state, search->root, rest, waiters, awaited);
    if (dep) {
        struct finding *finding = search_add_finding(search, dep);
        rankset_add_all(finding->culprits, awaited);
        rankset_add_all(finding->directly_blocked, waiters);
    }
}

const struct dependency *search_first_dep(const struct cause_search *search, enum dependency_kind kind)
{
    FOR_EACH_RANK (rank, search->root)
        FOR_EACH_DEP (dep, &search->state->ranks[rank])
            if (dep->kind == kind && dep->status != NOT_BLOCKED && (kind == DEP_UNKNOWN || dep->awaited))
                return dep;
    return NULL;
}

void search_blame_partners(struct cause_search *search, enum dependency_kind kind)
{
    const struct dependency *first = search_first_dep(search, kind);
    if (!first || !rankset_overlaps(first->awaited, search->root))
        return;
    g_autoptr(rankset) awaited = wait_state_awaited_by(search->state, search->root, 1U << kind);
    struct finding *finding = search_add_finding(search, first);
    rankset_add_common(finding->culprits, awaited, search->root);
    rankset_add_all(finding->directly_blocked, search->root);
}

/* After an error, messages are left over whose envelopes mean nothing. If such a message had a finding, the
 * ranks' state was readable, so that rule is left out too. */
static GArray *apply_rules(struct wait_state *state, enum root_kind kind, const rankset *root,
                           const rankset *blocked, bool ignores_envelopes)
{
    GArray *found = g_array_new(FALSE, FALSE, sizeof(struct finding));
    for (enum cause cause = 0; cause < CAUSE_COUNT; cause++)
        if ((cause_specs[cause].roots & kind) && (found->len == 0 || cause_has(cause, ALWAYS_TRIED)) &&
            !(ignores_envelopes && (first_error_may_mimic(cause) || cause == CAUSE_UNREADABLE)))
            cause_specs[cause].rule(&(struct cause_search){ state, root, blocked, found, cause, NULL });
    return found;
}

static void add_findings(struct wait_state *state, const rankset *erred, GArray *found, GArray *findings)
{
    FOR_EACH (struct finding, finding, found)
        first_error_blame(state, erred, finding);
    g_array_append_vals(findings, found->data, found->len);
    g_array_unref(found);
}

static void discard_findings(GArray *found)
{
    g_array_set_clear_func(found, finding_clear);
    g_array_unref(found);
}

/* Ranks that wait for nobody share a root only because they do the same, so those with an error are apart. */
static void search_erred_apart(struct wait_state *state, enum root_kind kind, const rankset *root,
                               const rankset *erred, const rankset *blocked, GArray *findings)
{
    g_autoptr(rankset) waiters = rankset_new(), awaited = rankset_new(), rest = rankset_new(),
                       other_waiters = rankset_new();
    find_waiters(state, erred, blocked, waiters, awaited);
    add_findings(state, erred, apply_rules(state, kind, erred, waiters, true), findings);
    rankset_add_difference(rest, root, erred);
    rankset_add_difference(other_waiters, blocked, waiters);
    if (rest->len > 0 && other_waiters->len > 0) {
        g_autoptr(rankset) none = rankset_new();
        add_findings(state, none, apply_rules(state, kind, rest, other_waiters, false), findings);
    }
}

static void try_rules(struct wait_state *state, enum root_kind kind, const rankset *root,
                      const rankset *blocked, GArray *findings)
{
    GArray *found = apply_rules(state, kind, root, blocked, false);
    g_autoptr(rankset) erred = first_error_ranks(state, root, found);
    if (erred->len > 0 && (kind == IF_FINALIZING || kind == IF_OUTSIDE_MPI || kind == IF_GONE)) {
        discard_findings(found);
        search_erred_apart(state, kind, root, erred, blocked, findings);
        return;
    }
    if (erred->len > 0 && found->len > 0 &&
        first_error_may_mimic(g_array_index(found, struct finding, 0).cause)) {
        discard_findings(found);
        found = apply_rules(state, kind, root, blocked, true);
    }
    add_findings(state, erred, found, findings);
}

void search_root(struct wait_state *state, const rankset *root, const rankset *candidates, GArray *findings)
{
    enum root_kind kind = 1 << state->ranks[rankset_first(root)].activity;
    g_autoptr(rankset) waiters = rankset_new(), awaited = rankset_new();
    if (kind != IF_WAITING)
        find_waiters(state, root, candidates, waiters, awaited);
    try_rules(state, kind, root, kind == IF_WAITING ? root : waiters, findings);
}

void search_whole_job(struct wait_state *state, const rankset *all_ranks, GArray *findings)
{
    const struct finding *best = &g_array_index(findings, struct finding, 0);
    g_autoptr(GArray) found = g_array_new(FALSE, FALSE, sizeof(struct finding));
    for (enum cause cause = 0; cause < CAUSE_COUNT && found->len == 0; cause++)
        if (cause_specs[cause].roots & IF_WHOLE_JOB)
            cause_specs[cause].rule(
                &(struct cause_search){ state, all_ranks, all_ranks, found, cause, best });
    if (found->len == 0)
        return;
    g_array_index(found, struct finding, 0).proven = best->proven;
    g_array_set_size(findings, 0);
    g_array_append_vals(findings, found->data, found->len);
}

/* No rank is in a wait, but MPI_Finalize may be waiting for any rank that is not in it. */
void search_without_root(struct wait_state *state, GArray *findings)
{
    g_autoptr(rankset) in_finalize = rankset_new(), unread = rankset_new(), outside = rankset_new(),
                       exited = rankset_new();
    for (int rank = 0; rank < state->size; rank++) {
        rankset *sets[ACTIVITY_COUNT] = { [ACTIVITY_UNREAD] = unread,
                                          [ACTIVITY_OUTSIDE_MPI] = outside,
                                          [ACTIVITY_GONE] = exited,
                                          [ACTIVITY_FINALIZING] =
                                              state->ranks[rank].waits->len > 0 ? in_finalize : outside };
        if (sets[state->ranks[rank].activity])
            rankset_add(sets[state->ranks[rank].activity], rank);
    }
    struct cause_search suspects[] = { { state, unread, in_finalize, findings, .cause = CAUSE_UNREADABLE },
                                       { state, outside, in_finalize, findings, .cause = CAUSE_OUTSIDE_MPI },
                                       { state, exited, in_finalize, findings, .cause = CAUSE_RANK_EXITED } };
    for (size_t i = 0; i < G_N_ELEMENTS(suspects); i++) {
        if (suspects[i].root->len > 0) {
            struct finding *finding = search_blame_root(&suspects[i], NULL);
            rankset_add_all(finding->directly_blocked, in_finalize);
            g_autoptr(rankset) erred = first_error_ranks(state, suspects[i].root, findings);
            first_error_blame(state, erred, finding);
            return;
        }
    }
    try_rules(state, IF_ALL_IN_FINALIZE, in_finalize, in_finalize, findings);
}

#include "diagnose/causes.h"

#include "diagnose/rules.h"
#include "diagnose/rules/envelope_mismatch.h"
#include "diagnose/rules/probed_not_received.h"

static struct finding *blame_all(GArray *findings, enum cause cause, const struct dependency *dep,
                                 const rankset *ranks)
{
    struct finding *finding = findings_add(findings, cause, dep);
    rankset_add_all(finding->culprits, ranks);
    rankset_add_all(finding->directly_blocked, ranks);
    return finding;
}

/* Adds the candidates that wait directly for the origin to `waiters`, and those whom they await to `awaited`.
 * Returns one of their needs. */
static const struct dependency *find_waiters(const struct wait_state *state, const rankset *root,
                                             const rankset *candidates, rankset *waiters, rankset *awaited)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL), touching = g_hash_table_new(NULL, NULL);
    const struct dependency *example = NULL;
    FOR_EACH_RANK (rank, candidates) {
        FOR_EACH_DEP (dep, &state->ranks[rank]) {
            if (dep->awaited && g_hash_table_add(seen, (void *)dep->awaited)) {
                FOR_EACH_RANK (other, dep->awaited) {
                    if (rankset_has(root, other)) {
                        rankset_append_unsorted(awaited, other);
                        g_hash_table_add(touching, (void *)dep->awaited);
                    }
                }
            }
            if (g_hash_table_contains(touching, dep->awaited)) {
                rankset_add(waiters, rank);
                example = example ?: dep;
            }
        }
    }
    rankset_normalize(awaited);
    return example;
}

/* For an origin that waits for nobody: blames the part of it that the candidates wait for. */
static void blame_awaited(const struct wait_state *state, enum cause cause, const rankset *root,
                          const rankset *candidates, GArray *findings)
{
    g_autoptr(rankset) waiters = rankset_new(), awaited = rankset_new();
    const struct dependency *dep = find_waiters(state, root, candidates, waiters, awaited);
    if (dep) {
        struct finding *finding = findings_add(findings, cause, dep);
        rankset_add_all(finding->culprits, awaited);
        rankset_add_all(finding->directly_blocked, waiters);
    }
}

/* A rank that sent the wrong message has no reason not to finalize. */
static void explain_finalizing(const struct wait_state *state, const rankset *root, const rankset *among,
                               GArray *findings)
{
    g_autoptr(rankset) waiters = rankset_new(), awaited = rankset_new(), explained = rankset_new(),
                       rest = rankset_new();
    find_waiters(state, root, among, waiters, awaited);
    guint first = findings->len;
    near_miss_in_envelope(state, waiters, findings);
    for (guint i = first; i < findings->len; i++)
        rankset_append_all_unsorted(explained, g_array_index(findings, struct finding, i).directly_blocked);
    rankset_normalize(explained);
    rankset_add_difference(rest, waiters, explained);
    blame_awaited(state, CAUSE_RANK_FINALIZED, root, rest, findings);
}

/* The first need of a kind that no partner has met. */
static const struct dependency *first_lacking(const struct wait_state *state, const rankset *ranks,
                                              enum dependency_kind kind)
{
    FOR_EACH_RANK (rank, ranks)
        FOR_EACH_DEP (dep, &state->ranks[rank])
            if (dep->kind == kind && dep->status != NOT_BLOCKED && (kind == DEP_UNKNOWN || dep->awaited))
                return dep;
    return NULL;
}

static bool blame_partner(const struct wait_state *state, const rankset *root, enum dependency_kind kind,
                          enum cause cause, GArray *findings)
{
    const struct dependency *dep = first_lacking(state, root, kind);
    if (!dep || !rankset_overlaps(dep->awaited, root))
        return false;
    struct finding *finding = findings_add(findings, cause, dep);
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(rankset) awaited = rankset_new();
    FOR_EACH_RANK (rank, root)
        FOR_EACH_DEP (alike, &state->ranks[rank])
            if (alike->kind == kind && dep_is_blocked(alike) &&
                g_hash_table_add(seen, (void *)alike->awaited))
                rankset_append_all_unsorted(awaited, alike->awaited);
    rankset_normalize(awaited);
    rankset_add_common(finding->culprits, awaited, root);
    rankset_add_all(finding->directly_blocked, root);
    return true;
}

static const struct dependency *first_blocked(const struct wait_state *state, const rankset *root)
{
    FOR_EACH_RANK (rank, root)
        FOR_EACH_DEP (dep, &state->ranks[rank])
            if (dep_is_blocked(dep) && rankset_overlaps(dep->awaited, root))
                return dep;
    return NULL;
}

static void explain_waiting(struct wait_state *state, const rankset *root, GArray *findings)
{
    if (near_miss_in_envelope(state, root, findings) || rule_collective_mismatch(state, root, findings) ||
        blame_partner(state, root, DEP_LOCK, CAUSE_RMA_SYNC, findings) ||
        blame_partner(state, root, DEP_EPOCH, CAUSE_RMA_SYNC, findings) ||
        blame_partner(state, root, DEP_PARTITIONS, CAUSE_NO_MATCHING_SEND, findings) ||
        near_miss_in_peer(state, root, findings) || rule_skipped_call(state, root, findings))
        return;
    const struct dependency *unseen = first_lacking(state, root, DEP_UNKNOWN),
                            *blocked = first_blocked(state, root);
    if (!unseen && !blocked && rule_probed_in_vain(state, root, findings))
        return;
    struct finding *finding = blame_all(findings,
                                        unseen    ? CAUSE_UNREADABLE
                                        : blocked ? CAUSE_WAIT_CYCLE
                                                  : CAUSE_INSIDE_MPI,
                                        unseen ?: blocked, root);
    FOR_EACH (const struct envelope, message,
              unseen ? unreceived_incoming(state->unreceived, unseen->rank) : NULL)
        if (envelope_unmatched(message) > 0)
            finding->message = message;
}

void causes_of_root(struct wait_state *state, const rankset *root, const rankset *among, GArray *findings)
{
    switch (state->ranks[rankset_first(root)].activity) {
    case ACTIVITY_EXITED:
        blame_awaited(state, CAUSE_RANK_EXITED, root, among, findings);
        break;
    case ACTIVITY_OUTSIDE_MPI:
        blame_awaited(state, CAUSE_OUTSIDE_MPI, root, among, findings);
        break;
    case ACTIVITY_UNREAD:
        blame_awaited(state, CAUSE_UNREADABLE, root, among, findings);
        break;
    case ACTIVITY_FINALIZING:
        explain_finalizing(state, root, among, findings);
        break;
    case ACTIVITY_WAITING:
        explain_waiting(state, root, findings);
        break;
    }
}

/* MPI_Finalize may wait for a message that was sent and never received. */
static bool blame_unreceived(const struct wait_state *state, const rankset *finalizing, GArray *findings)
{
    FOR_EACH_RANK (rank, finalizing) {
        if (state->ranks[rank].outgoing) {
            struct finding *finding = findings_add(findings, CAUSE_NO_MATCHING_RECEIVE, NULL);
            finding->message = state->ranks[rank].outgoing->pdata[0];
            rankset_add(finding->culprits, finding->message->to);
            rankset_add_all(finding->directly_blocked, finalizing);
            return true;
        }
    }
    return false;
}

void causes_without_root(const struct wait_state *state, GArray *findings)
{
    static const struct {
        enum activity activity;
        enum cause cause;
    } suspects[] = { { ACTIVITY_UNREAD, CAUSE_UNREADABLE },
                     { ACTIVITY_OUTSIDE_MPI, CAUSE_OUTSIDE_MPI },
                     { ACTIVITY_EXITED, CAUSE_RANK_EXITED } };
    g_autoptr(rankset) in_finalize = rankset_new(), past_finalize = rankset_new();
    for (int rank = 0; rank < state->size; rank++)
        if (state->ranks[rank].activity == ACTIVITY_FINALIZING)
            rankset_add(state->ranks[rank].waits->len > 0 ? in_finalize : past_finalize, rank);
    for (size_t i = 0; i < G_N_ELEMENTS(suspects); i++) {
        g_autoptr(rankset) ranks =
            suspects[i].activity == ACTIVITY_OUTSIDE_MPI ? g_array_copy(past_finalize) : rankset_new();
        for (int rank = 0; rank < state->size; rank++)
            if (state->ranks[rank].activity == suspects[i].activity)
                rankset_add(ranks, rank);
        if (ranks->len > 0) {
            rankset_add_all(blame_all(findings, suspects[i].cause, NULL, ranks)->directly_blocked,
                            in_finalize);
            return;
        }
    }
    if (!blame_unreceived(state, in_finalize, findings))
        blame_all(findings, CAUSE_INSIDE_MPI, NULL, in_finalize);
}

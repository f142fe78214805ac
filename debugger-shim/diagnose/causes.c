#include "diagnose/causes.h"

#include "diagnose/rules.h"
#include "diagnose/rules/envelope_mismatch.h"
#include "diagnose/rules/probed_not_received.h"

static struct finding *blame_all(GArray *findings, enum cause cause, const struct need *need,
                                 const rankset *ranks)
{
    struct finding *finding = findings_add(findings, cause, need);
    rankset_add_all(finding->culprits, ranks);
    rankset_add_all(finding->held, ranks);
    return finding;
}

/* Adds the candidates that wait directly for the origin to `waiters`, and those whom they await to `awaited`.
 * Returns one of their needs. */
static const struct need *find_waiters(const struct scene *scene, const rankset *origin,
                                       const rankset *candidates, rankset *waiters, rankset *awaited)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL), touching = g_hash_table_new(NULL, NULL);
    const struct need *example = NULL;
    FOR_EACH_RANK (rank, candidates) {
        FOR_EACH_NEED (need, &scene->actors[rank]) {
            if (need->awaited && g_hash_table_add(seen, (void *)need->awaited)) {
                FOR_EACH_RANK (other, need->awaited) {
                    if (rankset_has(origin, other)) {
                        rankset_append_unsorted(awaited, other);
                        g_hash_table_add(touching, (void *)need->awaited);
                    }
                }
            }
            if (g_hash_table_contains(touching, need->awaited)) {
                rankset_add(waiters, rank);
                example = example ?: need;
            }
        }
    }
    rankset_normalize(awaited);
    return example;
}

/* For an origin that waits for nobody: blames the part of it that the candidates wait for. */
static void blame_awaited(const struct scene *scene, enum cause cause, const rankset *origin,
                          const rankset *candidates, GArray *findings)
{
    g_autoptr(rankset) waiters = rankset_new(), awaited = rankset_new();
    const struct need *need = find_waiters(scene, origin, candidates, waiters, awaited);
    if (need) {
        struct finding *finding = findings_add(findings, cause, need);
        rankset_add_all(finding->culprits, awaited);
        rankset_add_all(finding->held, waiters);
    }
}

/* A rank that sent the wrong message has no reason not to finalize. */
static void explain_finalizing(const struct scene *scene, const rankset *origin, const rankset *among,
                               GArray *findings)
{
    g_autoptr(rankset) waiters = rankset_new(), awaited = rankset_new(), explained = rankset_new(),
                       rest = rankset_new();
    find_waiters(scene, origin, among, waiters, awaited);
    guint first = findings->len;
    near_miss_in_envelope(scene, waiters, findings);
    for (guint i = first; i < findings->len; i++)
        rankset_append_all_unsorted(explained, g_array_index(findings, struct finding, i).held);
    rankset_normalize(explained);
    rankset_add_difference(rest, waiters, explained);
    blame_awaited(scene, CAUSE_RANK_FINALIZED, origin, rest, findings);
}

/* The first need of a kind that no partner has met. */
static const struct need *first_lacking(const struct scene *scene, const rankset *ranks, enum need_kind kind)
{
    FOR_EACH_RANK (rank, ranks)
        FOR_EACH_NEED (need, &scene->actors[rank])
            if (need->kind == kind && need->outlook != UNDER_WAY && (kind == NEED_UNSEEN || need->awaited))
                return need;
    return NULL;
}

static bool blame_partner(const struct scene *scene, const rankset *origin, enum need_kind kind,
                          enum cause cause, GArray *findings)
{
    const struct need *need = first_lacking(scene, origin, kind);
    if (!need || !rankset_overlaps(need->awaited, origin))
        return false;
    struct finding *finding = findings_add(findings, cause, need);
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(rankset) awaited = rankset_new();
    FOR_EACH_RANK (rank, origin)
        FOR_EACH_NEED (alike, &scene->actors[rank])
            if (alike->kind == kind && need_is_blocked(alike) &&
                g_hash_table_add(seen, (void *)alike->awaited))
                rankset_append_all_unsorted(awaited, alike->awaited);
    rankset_normalize(awaited);
    rankset_add_common(finding->culprits, awaited, origin);
    rankset_add_all(finding->held, origin);
    return true;
}

static const struct need *first_blocked(const struct scene *scene, const rankset *origin)
{
    FOR_EACH_RANK (rank, origin)
        FOR_EACH_NEED (need, &scene->actors[rank])
            if (need_is_blocked(need) && rankset_overlaps(need->awaited, origin))
                return need;
    return NULL;
}

static void explain_waiting(struct scene *scene, const rankset *origin, GArray *findings)
{
    if (near_miss_in_envelope(scene, origin, findings) || rule_collective_mismatch(scene, origin, findings) ||
        blame_partner(scene, origin, NEED_LOCK, CAUSE_RMA_SYNC, findings) ||
        blame_partner(scene, origin, NEED_EPOCH, CAUSE_RMA_SYNC, findings) ||
        blame_partner(scene, origin, NEED_PARTITIONS, CAUSE_NO_MATCHING_SEND, findings) ||
        near_miss_in_peer(scene, origin, findings) || rule_skipped_call(scene, origin, findings))
        return;
    const struct need *unseen = first_lacking(scene, origin, NEED_UNSEEN),
                      *blocked = first_blocked(scene, origin);
    if (!unseen && !blocked && rule_probed_in_vain(scene, origin, findings))
        return;
    struct finding *finding = blame_all(findings,
                                        unseen    ? CAUSE_UNREADABLE
                                        : blocked ? CAUSE_WAIT_CYCLE
                                                  : CAUSE_INSIDE_MPI,
                                        unseen ?: blocked, origin);
    FOR_EACH (const struct envelope, message, unseen ? mail_inbox(scene->mail, unseen->rank) : NULL)
        if (envelope_unmatched(message) > 0)
            finding->message = message;
}

void causes_of_origin(struct scene *scene, const rankset *origin, const rankset *among, GArray *findings)
{
    switch (scene->actors[rankset_first(origin)].activity) {
    case EXITED:
        blame_awaited(scene, CAUSE_RANK_EXITED, origin, among, findings);
        break;
    case OUTSIDE:
        blame_awaited(scene, CAUSE_OUTSIDE_MPI, origin, among, findings);
        break;
    case UNSEEN:
        blame_awaited(scene, CAUSE_UNREADABLE, origin, among, findings);
        break;
    case FINALIZING:
        explain_finalizing(scene, origin, among, findings);
        break;
    case WAITING:
        explain_waiting(scene, origin, findings);
        break;
    }
}

/* MPI_Finalize may wait for a message that was sent and never received. */
static bool blame_unreceived(const struct scene *scene, const rankset *finalizing, GArray *findings)
{
    FOR_EACH_RANK (rank, finalizing) {
        if (scene->actors[rank].outbox) {
            struct finding *finding = findings_add(findings, CAUSE_NO_MATCHING_RECEIVE, NULL);
            finding->message = scene->actors[rank].outbox->pdata[0];
            rankset_add(finding->culprits, finding->message->to);
            rankset_add_all(finding->held, finalizing);
            return true;
        }
    }
    return false;
}

void causes_without_origin(const struct scene *scene, GArray *findings)
{
    static const struct {
        enum activity activity;
        enum cause cause;
    } suspects[] = { { UNSEEN, CAUSE_UNREADABLE },
                     { OUTSIDE, CAUSE_OUTSIDE_MPI },
                     { EXITED, CAUSE_RANK_EXITED } };
    g_autoptr(rankset) in_finalize = rankset_new(), past_finalize = rankset_new();
    for (int rank = 0; rank < scene->size; rank++)
        if (scene->actors[rank].activity == FINALIZING)
            rankset_add(scene->actors[rank].waits->len > 0 ? in_finalize : past_finalize, rank);
    for (size_t i = 0; i < G_N_ELEMENTS(suspects); i++) {
        g_autoptr(rankset) ranks =
            suspects[i].activity == OUTSIDE ? g_array_copy(past_finalize) : rankset_new();
        for (int rank = 0; rank < scene->size; rank++)
            if (scene->actors[rank].activity == suspects[i].activity)
                rankset_add(ranks, rank);
        if (ranks->len > 0) {
            rankset_add_all(blame_all(findings, suspects[i].cause, NULL, ranks)->held, in_finalize);
            return;
        }
    }
    if (!blame_unreceived(scene, in_finalize, findings))
        blame_all(findings, CAUSE_INSIDE_MPI, NULL, in_finalize);
}

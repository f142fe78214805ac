#include "diagnose/rules/probed_not_received.h"

static const struct record_operation *probe_that_finds(const struct wait_state *state, int rank)
{
    FOR_EACH (const struct wait, wait, state->ranks[rank].waits)
        FOR_EACH (const struct record_operation, probe,
                  snapshot_rank(state->snapshot, rank)->queues.record[RECORD_OPERATIONS])
            if (probe->kind == OPERATION_PROBE && (probe->flags & OPERATION_DONE) &&
                probe->waiter == wait->thread->tid && probe->peer != RECORD_NONE)
                return probe;
    return NULL;
}

/* One that the probe could have found, or NULL. */
static const struct envelope *message_for(const struct wait_state *state, int rank,
                                          const struct record_operation *probe)
{
    const struct record_context *context = rank_context(snapshot_rank(state->snapshot, rank), probe->context);
    size_t count = 0;
    const struct envelope *messages =
        context ? unreceived_range(state->unreceived, rank, context->id, probe->peer, &count) : NULL;
    for (size_t i = 0; i < count; i++)
        if (envelope_unmatched(&messages[i]) > 0 &&
            (probe->tag == RECORD_ANY || probe->tag == messages[i].tag))
            return &messages[i];
    return NULL;
}

bool rule_probed_in_vain(const struct wait_state *state, const rankset *ranks, GArray *findings)
{
    struct finding *finding = NULL;
    FOR_EACH_RANK (rank, ranks) {
        const struct record_operation *probe = probe_that_finds(state, rank);
        if (!probe)
            continue;
        finding = finding ?: findings_add(findings, CAUSE_NO_MATCHING_RECEIVE, NULL);
        finding->probed = true;
        finding->message = finding->message ?: message_for(state, rank, probe);
        rankset_add(finding->culprits, rank);
        rankset_add(finding->directly_blocked, rank);
    }
    return finding;
}

const struct dependency *probed_send(const struct wait_state *state, int rank)
{
    FOR_EACH_DEP (dep, &state->ranks[rank]) {
        bool is_probed = false;
        if (dep->kind == DEP_SEND && dep->peer >= 0)
            FOR_EACH (const struct record_past_call, past,
                      snapshot_rank(state->snapshot, dep->peer)->queues.record[RECORD_PAST_CALLS])
                if (g_regex_match_simple("^MPI_(M|Im)(probe|recv)", past->call ?: "", G_REGEX_RAW, 0))
                    is_probed = past->kind == OPERATION_PROBE;
        if (is_probed)
            return dep;
    }
    return NULL;
}

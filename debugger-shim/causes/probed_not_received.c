/* A rank keeps finding the same message with MPI_Iprobe, and never receives it. */
#include "diagnose/cause_search.h"
#include "report/format_waits.h"

static const struct record_operation *successful_probe(const struct wait_state *state, int rank)
{
    FOR_EACH (const struct wait, wait, state->ranks[rank].waits)
        FOR_EACH (const struct record_operation, probe,
                  snapshot_rank(state->snapshot, rank)->queues.record[RECORD_OPERATIONS])
            if (probe->kind == OPERATION_PROBE && (probe->flags & OPERATION_DONE) &&
                probe->waiter == wait->thread->tid && probe->peer != RECORD_NONE)
                return probe;
    return NULL;
}

/* An unreceived message that the probe could have found, or NULL. */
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

void find_probed_not_received(struct cause_search *search)
{
    struct finding *finding = NULL;
    FOR_EACH_RANK (rank, search->root) {
        const struct record_operation *probe = successful_probe(search->state, rank);
        if (!probe)
            continue;
        finding = finding ?: search_add_finding(search, NULL);
        finding->message = finding->message ?: message_for(search->state, rank, probe);
        rankset_add(finding->culprits, rank);
        rankset_add(finding->directly_blocked, rank);
    }
}

struct explanation explain_probed_not_received(struct formatter *fmt, const struct finding *finding)
{
    const struct envelope *message = finding->message;
    const char *example = message ? fmt_printf(fmt, "; rank %d sent tag %d to rank %d", message->from,
                                               message->tag, message->to)
                                  : "";
    return (struct explanation){
        fmt_printf(fmt, "%s %s finding a message with MPI_Iprobe without receiving it%s",
                   fmt_ranks(fmt, finding->culprits), fmt_plural(finding->culprits, "keeps", "keep"),
                   example),
        "a probe finds the same message until it is received, and none behind it; receive it, or probe for "
        "just the source and tag that you want",
    };
}

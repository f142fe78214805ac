#include "snapshot/trim_groups.h"

static bool can_drop_members(size_t runs, int local_rank, int size)
{
    return runs > MAX_UNTRIMMED_RUNS && local_rank > 0 && local_rank != size / 2 && local_rank < size - 1;
}

/* Ranks do not agree on a foreign context's id, and intercomm_records_join() needs each world's own list. */
static bool is_dropped(const struct record_context *context)
{
    return !(context->flags & (CONTEXT_FOREIGN | CONTEXT_SPANS)) &&
           can_drop_members(context->run_count, context->local_rank, context->size);
}

void trim_groups(struct rank_queues *queues)
{
    FOR_EACH (struct queue_comm, comm, queues->comms)
        if (comm->members && can_drop_members(comm->members->len, comm->local_rank, comm->size))
            g_clear_pointer(&comm->members, g_array_unref);
    if (!queues->record[RECORD_RUNS] || queues->record[RECORD_RUNS]->len <= MAX_UNTRIMMED_RUNS)
        return;
    struct recorder_table **kept = &queues->record[RECORD_RUNS], *all = g_steal_pointer(kept);
    *kept = recorder_table_new(0, 0);
    FOR_EACH (struct record_context, context, queues->record[RECORD_CONTEXTS]) {
        if (is_dropped(context)) {
            context->flags |= CONTEXT_UNLISTED;
            context->run_count = 0;
        }
        recorder_table_append(kept, RECORD_RUNS, &g_array_index(all, struct record_run, context->first_run),
                              context->run_count);
        context->first_run = (*kept)->len - context->run_count;
    }
    recorder_table_unref(all);
}

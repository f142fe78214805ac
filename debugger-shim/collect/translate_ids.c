#include "collect/translate_ids.h"

#include "common/procfs.h"
#include "snapshot/trim_groups.h"

struct adoption {
    struct world_span world;
    struct placer *placer;
    struct process *process;
};

GArray *world_spans_of(const struct snapshot *snapshot)
{
    GArray *worlds = g_array_new(FALSE, TRUE, sizeof(struct world_span));
    for (int i = 0; i < snapshot_size(snapshot); i++) {
        int index = snapshot_rank(snapshot, i)->id.world;
        g_array_set_size(worlds, MAX(worlds->len, (guint)index + 1));
        struct world_span *world = &g_array_index(worlds, struct world_span, index);
        if (world->size++ == 0)
            *world = (struct world_span){ index, i, 1 };
    }
    return worlds;
}

static void adopt_site(const struct adoption *adoption, uint64_t *site)
{
    *site = placer_site(adoption->placer, adoption->process, *site);
}

static void adopt_id(const struct adoption *adoption, uint64_t *id)
{
    *id = snapshot_translate_id(adoption->world.index, *id);
}

static void adopt_peer(const struct adoption *adoption, int32_t *peer)
{
    if (*peer >= 0 && *peer < adoption->world.size)
        *peer += adoption->world.first;
    else if (*peer >= 0)
        *peer = RECORD_NONE;
}

static void adopt_run(const struct adoption *adoption, struct record_run *run)
{
    int size = adoption->world.size;
    int64_t last = run->first + (int64_t)(run->count - 1) * run->stride;
    bool distinct = run->count == 1 || (run->count > 1 && run->stride != 0);
    if (distinct && run->first >= 0 && run->first < size && last >= 0 && last < size)
        run->first += adoption->world.first;
    else
        *run = (struct record_run){ RECORD_NONE, 0, run->count };
}

static void adopt_contexts(const struct adoption *adoption, struct record_rows *const *record)
{
    FOR_EACH (struct record_run, run, record[RECORD_RUNS])
        adopt_run(adoption, run);
    FOR_EACH (struct record_context, context, record[RECORD_CONTEXTS]) {
        adopt_id(adoption, &context->id);
        adopt_id(adoption, &context->parent_id);
        adopt_site(adoption, &context->site);
        for (uint32_t i = 0; i < context->run_count && !(context->flags & CONTEXT_SPANS); i++)
            if (g_array_index(record[RECORD_RUNS], struct record_run, context->first_run + i).first < 0)
                context->flags |= CONTEXT_FOREIGN;
    }
}

static void adopt_timing(const struct adoption *adoption, struct record_rows *const *record)
{
    FOR_EACH (struct record_span, span, record[RECORD_SPANS]) {
        adopt_site(adoption, &span->site);
        adopt_site(adoption, &span->next_site);
    }
    FOR_EACH (struct record_earlier_call, earlier, record[RECORD_EARLIER_CALLS])
        adopt_site(adoption, &earlier->site);
    FOR_EACH (struct record_tally, tally, record[RECORD_TALLIES])
        adopt_site(adoption, &tally->site);
}

static void adopt_record(const struct adoption *adoption, struct record_rows *const *record)
{
    adopt_timing(adoption, record);
    adopt_contexts(adoption, record);
    FOR_EACH (struct record_thread, thread, record[RECORD_THREADS]) {
        adopt_site(adoption, &thread->site);
        adopt_site(adoption, &thread->poll_site);
    }
    FOR_EACH (struct record_step, step, record[RECORD_STEPS])
        adopt_site(adoption, &step->site);
    FOR_EACH (struct record_channel, channel, record[RECORD_CHANNELS])
        adopt_peer(adoption, &channel->peer);
    FOR_EACH (struct record_send, send, record[RECORD_SENDS]) {
        adopt_peer(adoption, &send->peer);
        adopt_site(adoption, &send->site);
    }
    FOR_EACH (struct record_operation, operation, record[RECORD_OPERATIONS]) {
        adopt_peer(adoption, &operation->peer);
        adopt_site(adoption, &operation->site);
    }
    FOR_EACH (struct record_past_call, past, record[RECORD_PAST_CALLS]) {
        adopt_peer(adoption, &past->peer);
        adopt_site(adoption, &past->site);
    }
}

static void adopt_tid(GHashTable *ours, int32_t *tid)
{
    *tid = GPOINTER_TO_INT(g_hash_table_lookup(ours, GINT_TO_POINTER(*tid))) ?: *tid;
}

void adopt_thread_ids(struct rank *rank)
{
    g_autoptr(GHashTable) ours = g_hash_table_new(NULL, NULL);
    FOR_EACH (const struct thread, thread, rank->threads)
        g_hash_table_insert(ours, GINT_TO_POINTER(procfs_own_tid(thread->tid)), GINT_TO_POINTER(thread->tid));
    g_hash_table_remove(ours, GINT_TO_POINTER(0));
    FOR_EACH (struct record_process, process, rank->queues.record[RECORD_PROCESS])
        adopt_tid(ours, &process->main_thread);
    FOR_EACH (struct record_thread, thread, rank->queues.record[RECORD_THREADS])
        adopt_tid(ours, &thread->tid);
    FOR_EACH (struct record_operation, operation, rank->queues.record[RECORD_OPERATIONS])
        adopt_tid(ours, &operation->waiter);
    FOR_EACH (struct record_span, span, rank->queues.record[RECORD_SPANS])
        adopt_tid(ours, &span->tid);
}

void adopt_queues(struct rank_queues *queues, struct world_span world, struct placer *placer,
                  struct process *process)
{
    const struct adoption adoption = { world, placer, process };
    adopt_record(&adoption, queues->record);
    FOR_EACH (struct queue_comm, comm, queues->comms) {
        adopt_id(&adoption, &comm->id);
        FOR_EACH (struct record_run, run, comm->members)
            adopt_run(&adoption, run);
    }
    for (int op_class = 0; op_class < QUEUE_CLASSES; op_class++) {
        FOR_EACH (struct queue_entry, entry, queues->of[op_class].entries) {
            adopt_id(&adoption, &entry->comm_id);
            adopt_site(&adoption, &entry->site);
            adopt_peer(&adoption, &entry->peer);
            if (entry->peer == RECORD_NONE)
                entry->flags |= MQSX_PEER_UNREAD;
        }
    }
    trim_groups(queues);
}

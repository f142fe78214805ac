#include "collect/translate_ids.h"

#include "common/procfs.h"
#include "snapshot/trim_groups.h"

struct translation {
    struct world_span world;
    struct symbolizer *symbolizer;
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

static void translate_site(const struct translation *translation, uint64_t *site)
{
    *site = symbolize_call_site(translation->symbolizer, translation->process, *site);
}

static void translate_id(const struct translation *translation, uint64_t *id)
{
    *id = snapshot_translate_id(translation->world.index, *id);
}

static void translate_peer(const struct translation *translation, int32_t *peer)
{
    if (*peer >= 0 && *peer < translation->world.size)
        *peer += translation->world.first;
    else if (*peer >= 0)
        *peer = RECORD_NONE;
}

static void translate_run(const struct translation *translation, struct record_run *run)
{
    int size = translation->world.size;
    int64_t last = run->first + (int64_t)(run->count - 1) * run->stride;
    bool distinct = run->count == 1 || (run->count > 1 && run->stride != 0);
    if (distinct && run->first >= 0 && run->first < size && last >= 0 && last < size)
        run->first += translation->world.first;
    else
        *run = (struct record_run){ RECORD_NONE, 0, run->count };
}

static void translate_contexts(const struct translation *translation, struct record_rows *const *record)
{
    FOR_EACH (struct record_run, run, record[RECORD_RUNS])
        translate_run(translation, run);
    FOR_EACH (struct record_context, context, record[RECORD_CONTEXTS]) {
        translate_id(translation, &context->id);
        translate_id(translation, &context->parent_id);
        translate_site(translation, &context->site);
        for (uint32_t i = 0; i < context->run_count && !(context->flags & CONTEXT_SPANS); i++)
            if (g_array_index(record[RECORD_RUNS], struct record_run, context->first_run + i).first < 0)
                context->flags |= CONTEXT_FOREIGN;
    }
}

static void translate_timing(const struct translation *translation, struct record_rows *const *record)
{
    FOR_EACH (struct record_span, span, record[RECORD_SPANS]) {
        translate_site(translation, &span->site);
        translate_site(translation, &span->next_site);
    }
    FOR_EACH (struct record_earlier_call, earlier, record[RECORD_EARLIER_CALLS])
        translate_site(translation, &earlier->site);
    FOR_EACH (struct record_tally, tally, record[RECORD_TALLIES])
        translate_site(translation, &tally->site);
}

static void translate_record(const struct translation *translation, struct record_rows *const *record)
{
    translate_timing(translation, record);
    translate_contexts(translation, record);
    FOR_EACH (struct record_thread, thread, record[RECORD_THREADS]) {
        translate_site(translation, &thread->site);
        translate_site(translation, &thread->poll_site);
    }
    FOR_EACH (struct record_step, step, record[RECORD_STEPS])
        translate_site(translation, &step->site);
    FOR_EACH (struct record_channel, channel, record[RECORD_CHANNELS])
        translate_peer(translation, &channel->peer);
    FOR_EACH (struct record_send, send, record[RECORD_SENDS]) {
        translate_peer(translation, &send->peer);
        translate_site(translation, &send->site);
    }
    FOR_EACH (struct record_operation, operation, record[RECORD_OPERATIONS]) {
        translate_peer(translation, &operation->peer);
        translate_site(translation, &operation->site);
    }
    FOR_EACH (struct record_past_call, past, record[RECORD_PAST_CALLS]) {
        translate_peer(translation, &past->peer);
        translate_site(translation, &past->site);
    }
}

static void translate_tid(GHashTable *ours, int32_t *tid)
{
    *tid = GPOINTER_TO_INT(g_hash_table_lookup(ours, GINT_TO_POINTER(*tid))) ?: *tid;
}

void translate_thread_ids(struct rank *rank)
{
    g_autoptr(GHashTable) ours = g_hash_table_new(NULL, NULL);
    FOR_EACH (const struct thread, thread, rank->threads)
        g_hash_table_insert(ours, GINT_TO_POINTER(procfs_status(thread->tid).own_tid),
                            GINT_TO_POINTER(thread->tid));
    g_hash_table_remove(ours, GINT_TO_POINTER(0));
    FOR_EACH (struct record_process, process, rank->queues.record[RECORD_PROCESS])
        translate_tid(ours, &process->main_thread);
    FOR_EACH (struct record_thread, thread, rank->queues.record[RECORD_THREADS])
        translate_tid(ours, &thread->tid);
    FOR_EACH (struct record_operation, operation, rank->queues.record[RECORD_OPERATIONS])
        translate_tid(ours, &operation->waiter);
    FOR_EACH (struct record_span, span, rank->queues.record[RECORD_SPANS])
        translate_tid(ours, &span->tid);
}

void translate_queues(struct rank_queues *queues, struct world_span world, struct symbolizer *symbolizer,
                      struct process *process)
{
    const struct translation translation = { world, symbolizer, process };
    translate_record(&translation, queues->record);
    FOR_EACH (struct queue_comm, comm, queues->comms) {
        translate_id(&translation, &comm->id);
        FOR_EACH (struct record_run, run, comm->members)
            translate_run(&translation, run);
    }
    for (int op_class = 0; op_class < QUEUE_CLASSES; op_class++) {
        FOR_EACH (struct queue_entry, entry, queues->of[op_class].entries) {
            translate_id(&translation, &entry->comm_id);
            translate_site(&translation, &entry->site);
            translate_peer(&translation, &entry->peer);
            if (entry->peer == RECORD_NONE)
                entry->flags |= MQSX_PEER_UNREAD;
        }
    }
    trim_groups(queues);
}

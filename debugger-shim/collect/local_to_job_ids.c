#include "collect/local_to_job_ids.h"

#include "collect/mpi_names.h"
#include "collect/mpi_rank.h"
#include "common/procfs.h"
#include "snapshot/schema.h"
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

/* Translates the call sites and peers, which the schema identifies in every kind of row. */
static bool translate_field(const struct schema_field *field, void *value, void *data)
{
    const struct translation *translation = data;
    uint64_t *site = value;
    int32_t *peer = value;
    if (field->kind == FIELD_SITE)
        *site = symbolize_call_site(translation->symbolizer, translation->process, *site);
    else if (field->is_peer && *peer >= 0)
        *peer = *peer < translation->world.size ? translation->world.first + *peer : RECORD_NONE;
    return true;
}

static void translate_run(struct world_span world, struct record_run *run)
{
    int64_t last = run->first + (int64_t)(run->count - 1) * run->stride;
    bool distinct = run->count == 1 || (run->count > 1 && run->stride != 0);
    if (distinct && run->first >= 0 && run->first < world.size && last >= 0 && last < world.size)
        run->first += world.first;
    else
        *run = (struct record_run){ RECORD_NONE, 0, run->count };
}

static void translate_contexts(struct world_span world, struct recorder_table *const *record)
{
    FOR_EACH (struct record_run, run, record[RECORD_RUNS])
        translate_run(world, run);
    FOR_EACH (struct record_context, context, record[RECORD_CONTEXTS]) {
        context->id = snapshot_translate_id(world.index, context->id);
        context->parent_id = snapshot_translate_id(world.index, context->parent_id);
        for (uint32_t i = 0; i < context->run_count && !(context->flags & CONTEXT_SPANS); i++)
            if (g_array_index(record[RECORD_RUNS], struct record_run, context->first_run + i).first < 0)
                context->flags |= CONTEXT_FOREIGN;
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

/* Without the recorder, a library whose queues cannot be read does not show the size of its world. */
static bool is_singleton(const struct rank *rank, struct process *process)
{
    struct mpi_rank own = mpi_rank_of(&rank->queues, 0);
    bool is_in_mpi = false;
    FOR_EACH (const struct thread, thread, rank->threads)
        is_in_mpi |= stack_is_in_mpi(thread->stack);
    return own.size == 1 || (own.rank < 0 && is_in_mpi && !process_has_recorder(process) &&
                             mpi_names_cannot_reach_launcher(process));
}

/* A singleton's only peer is itself, and its communicators are those of no other process. */
struct world_span translate_find_world(struct rank *rank, struct world_span launched, struct process *process)
{
    rank->is_singleton = launched.size > 1 && is_singleton(rank, process);
    if (!rank->is_singleton)
        return launched;
    mpi_names_read_library(rank, process);
    int index = launched.first + rank->id.world_rank;
    return (struct world_span){ SNAPSHOT_MAX_RANKS + index, index, 1 };
}

void translate_queues(struct rank *rank, struct world_span world, struct symbolizer *symbolizer,
                      struct process *process)
{
    schema_visit(&rank_schema, rank, translate_field, &(struct translation){ world, symbolizer, process });
    translate_contexts(world, rank->queues.record);
    FOR_EACH (struct queue_comm, comm, rank->queues.comms) {
        comm->id = snapshot_translate_id(world.index, comm->id);
        FOR_EACH (struct record_run, run, comm->members)
            translate_run(world, run);
    }
    for (int op_class = 0; op_class < QUEUE_CLASSES; op_class++) {
        FOR_EACH (struct queue_entry, entry, rank->queues.of[op_class].entries) {
            entry->comm_id = snapshot_translate_id(world.index, entry->comm_id);
            if (entry->peer == RECORD_NONE)
                entry->flags |= MQSX_PEER_UNREAD;
        }
    }
    trim_groups(&rank->queues);
}

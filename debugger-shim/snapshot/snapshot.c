#include "snapshot/snapshot.h"

#include <string.h>

static void clear_rank(void *data)
{
    struct rank *rank = data;
    g_clear_pointer(&rank->threads, g_array_unref);
    rank_queues_clear(&rank->queues);
    g_clear_pointer(&rank->connections, g_array_unref);
    g_clear_pointer(&rank->ports, g_array_unref);
    g_clear_pointer(&rank->errors, g_array_unref);
    g_clear_pointer(&rank->resources, g_array_unref);
    g_clear_pointer(&rank->variables, g_array_unref);
}

static guint hash_stack(const void *data)
{
    const struct stack *stack = data;
    uint64_t hash = stack->is_complete;
    for (size_t i = 0; i < stack->depth; i++)
        hash = record_hash(hash ^ (uintptr_t)stack->frames[i]);
    return (guint)hash;
}

static gboolean stacks_equal(const void *left, const void *right)
{
    const struct stack *a = left, *b = right;
    return a->is_complete == b->is_complete && a->depth == b->depth &&
           memcmp(a->frames, b->frames, a->depth * sizeof *a->frames) == 0;
}

static guint hash_location(const void *data)
{
    const struct location *location = data;
    return (guint)record_hash(location->offset ^
                              record_hash((uintptr_t)location->function ^ (uint32_t)location->line));
}

static gboolean locations_equal(const void *left, const void *right)
{
    const struct location *a = left, *b = right;
    return a->function == b->function && a->file == b->file && a->module == b->module && a->line == b->line &&
           a->owner == b->owner && a->is_python == b->is_python && a->offset == b->offset;
}

GArray *ranks_new(void)
{
    GArray *ranks = g_array_new(FALSE, TRUE, sizeof(struct rank));
    g_array_set_clear_func(ranks, clear_rank);
    return ranks;
}

struct snapshot *snapshot_new(size_t rank_count)
{
    struct snapshot *snapshot = g_new0(struct snapshot, 1);
    snapshot->ranks = g_array_set_size(ranks_new(), rank_count);
    FOR_EACH (struct rank, rank, snapshot->ranks)
        rank->id.parent = -1;
    snapshot->size_known = true;
    snapshot->locations = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(snapshot->locations, NULL);
    snapshot->stacks = g_hash_table_new_full(hash_stack, stacks_equal, g_free, NULL);
    return snapshot;
}

void snapshot_free(struct snapshot *snapshot)
{
    g_array_unref(snapshot->ranks);
    g_clear_pointer(&snapshot->unreachable_nodes, g_array_unref);
    g_ptr_array_unref(snapshot->locations);
    g_hash_table_unref(snapshot->stacks);
    g_clear_pointer(&snapshot->histories, g_hash_table_unref);
    g_clear_pointer(&snapshot->location_indexes, g_hash_table_unref);
    g_clear_pointer(&snapshot->anomalies, g_array_unref);
    g_clear_pointer(&snapshot->leftovers, g_array_unref);
    g_clear_pointer(&snapshot->oom_kills, g_array_unref);
    g_free(snapshot);
}

static void index_location(const struct snapshot *snapshot, size_t site)
{
    if (!g_hash_table_contains(snapshot->location_indexes, snapshot->locations->pdata[site]))
        g_hash_table_insert(snapshot->location_indexes, snapshot->locations->pdata[site],
                            GSIZE_TO_POINTER(site));
}

void snapshot_add_unreachable_node(struct snapshot *snapshot, const char *host, const char *reason)
{
    if (!snapshot->unreachable_nodes)
        snapshot->unreachable_nodes = g_array_new(FALSE, FALSE, sizeof(struct node));
    g_array_append_vals(snapshot->unreachable_nodes,
                        &(struct node){ .name = host, .unreachable_reason = reason }, 1);
}

uint64_t snapshot_add_location(struct snapshot *snapshot, struct location location)
{
    g_ptr_array_add(snapshot->locations, g_memdup2(&location, sizeof location));
    if (snapshot->location_indexes)
        index_location(snapshot, snapshot->locations->len - 1);
    return snapshot->locations->len - 1;
}

uint64_t snapshot_intern_location(struct snapshot *snapshot, struct location location)
{
    if (!snapshot->location_indexes) {
        snapshot->location_indexes = g_hash_table_new(hash_location, locations_equal);
        for (size_t site = 1; site < snapshot->locations->len; site++)
            index_location(snapshot, site);
    }
    return GPOINTER_TO_SIZE(g_hash_table_lookup(snapshot->location_indexes, &location))
               ?: snapshot_add_location(snapshot, location);
}

const struct stack *snapshot_intern_stack(struct snapshot *snapshot, const struct location *const *frames,
                                          size_t depth, bool is_complete)
{
    struct stack *stack = g_malloc(sizeof *stack + depth * sizeof *frames);
    *stack = (struct stack){ .is_complete = is_complete, .depth = depth };
    for (size_t i = 0; i < depth; i++)
        stack->frames[i] = frames[i];
    const struct stack *known = g_hash_table_lookup(snapshot->stacks, stack);
    if (known) {
        g_free(stack);
        return known;
    }
    g_hash_table_add(snapshot->stacks, stack);
    return stack;
}

const struct rank *snapshot_first_singleton(const struct snapshot *snapshot)
{
    FOR_EACH (const struct rank, rank, snapshot->ranks)
        if (rank->is_singleton)
            return rank;
    return NULL;
}

const struct record_process *rank_process_record(const struct rank *rank)
{
    const struct recorder_table *rows = rank->queues.record[RECORD_PROCESS];
    return rows && rows->len ? (const struct record_process *)rows->data : NULL;
}

uint64_t rank_last_call_time(const struct rank *rank)
{
    uint64_t time = rank_process_record(rank)->progress_time;
    FOR_EACH (const struct record_thread, thread, rank->queues.record[RECORD_THREADS])
        time = MAX(time, thread->entry_time);
    return time;
}

bool rank_has_flag(const struct rank *rank, enum record_process_flag flags)
{
    return rank_process_record(rank) && (rank_process_record(rank)->flags & flags);
}

bool rank_is_recorded(const struct rank *rank)
{
    const struct record_process *process = rank_process_record(rank);
    /* A recorder that has seen no call may have been bypassed, for example by static linking. */
    return process && !(process->flags & PROCESS_TORN) && process->main_thread != 0;
}

bool rank_is_stopped(const struct rank *rank)
{
    FOR_EACH (const struct thread, thread, rank->threads)
        if (thread->state != 'T' && thread->state != 't')
            return false;
    return rank->threads && rank->threads->len > 0;
}

const struct record_thread *rank_thread_record(const struct rank *rank, pid_t tid)
{
    FOR_EACH (const struct record_thread, record, rank->queues.record[RECORD_THREADS])
        if (record->tid == tid)
            return record;
    return NULL;
}

const struct record_context *rank_context(const struct rank *rank, int32_t index)
{
    const struct recorder_table *contexts = rank->queues.record[RECORD_CONTEXTS];
    return contexts && index >= 0 && (guint)index < contexts->len
               ? &g_array_index(contexts, struct record_context, index)
               : NULL;
}

const struct stack *rank_python_exit_stack(const struct rank *rank)
{
    FOR_EACH (const struct thread, thread, rank->threads)
        if (stack_python_has_exited(thread->stack))
            return thread->stack;
    return NULL;
}

bool rank_knows_null_peers(const struct rank *rank, const struct record_context *context)
{
    FOR_EACH (const struct rank_error, error, rank->errors)
        if (error->kind == RANK_ERROR_MPI)
            return false;
    return context && !(context->flags & CONTEXT_FOREIGN);
}

bool rank_has_thread_in_io(const struct rank *rank)
{
    FOR_EACH (const struct thread, thread, rank->threads)
        if (thread->is_in_io)
            return true;
    return false;
}

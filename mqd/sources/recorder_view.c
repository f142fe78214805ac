/* Presents the recorder's pending operations as message queues. */
#include "mqd/sources/recorder.h"

#include <stdio.h>

static void name_comm(struct view_comm *comm, const struct record_context *context)
{
    if (context->name[0])
        snprintf(comm->name, sizeof comm->name, "%s", context->name);
    else
        record_name_by_id(comm->name, sizeof comm->name, "comm", context->id);
}

static bool add_comm(const struct recorder *recorder, const struct record_context *context, struct view *view)
{
    struct view_comm *comm = vector_push(&view->comms, sizeof *comm);
    if (!comm)
        return false;
    comm->id = context->id;
    comm->handle = context->handle;
    comm->local_rank = context->local_rank;
    comm->size = context->size;
    comm->remote_size = context->remote_size;
    comm->freed = context->flags & CONTEXT_FREED;
    name_comm(comm, context);
    const struct record_run *runs = recorder->tables[RECORD_RUNS].items;
    for (size_t i = 0; i < context->run_count; i++)
        if (!vector_append(&comm->runs, &runs[context->first_run + i], sizeof *runs))
            return false;
    return true;
}

static bool has_contents(const struct record_operation *operation)
{
    return operation->kind == OPERATION_SEND && operation->bytes > 0 &&
           (operation->flags & OPERATION_CONTIGUOUS);
}

static bool add_entry(const struct record_operation *operation, struct view_comm *comm)
{
    bool is_send = operation->kind == OPERATION_SEND;
    struct view_entry *entry =
        vector_push(&comm->entries[is_send ? mqs_pending_sends : mqs_pending_receives], sizeof *entry);
    if (!entry)
        return false;
    *entry = (struct view_entry){
        .status = operation->flags & OPERATION_DONE ? mqs_st_complete : mqs_st_pending,
        .local_peer = operation->local_peer,
        .peer = view_world_rank(comm, operation->local_peer),
        .tag = operation->tag,
        .bytes = operation->bytes,
        .buffer = operation->buffer,
        .detail = { .sources = MQSX_FROM_RECORDER, .call = operation->call, .site = operation->site },
    };
    if (operation->bytes < 0)
        entry->detail.flags |= MQSX_BYTES_UNREAD;
    if (operation->flags & OPERATION_SYNCHRONOUS)
        entry->detail.flags |= MQSX_AWAITS_RECEIVER;
    if (has_contents(operation)) {
        entry->detail.data = operation->buffer;
        entry->detail.data_bytes = operation->bytes;
    }
    return true;
}

static bool is_message(const struct record_operation *operation)
{
    return operation->context >= 0 && operation->local_peer != RECORD_NONE &&
           (operation->kind == OPERATION_SEND || operation->kind == OPERATION_RECEIVE);
}

/* `slots` maps a context to its place in the view, from 1. A freed communicator is listed while it has
 * messages, and so is the context that holds a communicator's partitioned messages. */
static bool fill(const struct recorder *recorder, struct view *view, size_t *slots)
{
    const struct vector *contexts = &recorder->tables[RECORD_CONTEXTS];
    const struct vector *operations = &recorder->tables[RECORD_OPERATIONS];
    VECTOR_FOR_EACH (const struct record_operation, operation, *operations)
        if (is_message(operation))
            slots[operation->context] = 1;
    for (size_t i = 0; i < contexts->count; i++) {
        const struct record_context *context = VECTOR_AT(*contexts, struct record_context, i);
        bool is_comm = context->kind == CONTEXT_COMMUNICATOR;
        bool listed = slots[i] ? is_comm || context->kind == CONTEXT_PARTITIONED
                               : is_comm && context->handle && !(context->flags & CONTEXT_FREED);
        if (listed && !add_comm(recorder, context, view))
            return false;
        slots[i] = listed ? view->comms.count : 0;
    }
    VECTOR_FOR_EACH (const struct record_operation, operation, *operations)
        if (is_message(operation) && slots[operation->context] &&
            !add_entry(operation, VECTOR_AT(view->comms, struct view_comm, slots[operation->context] - 1)))
            return false;
    return true;
}

static const char *why_unreadable(const struct recorder *recorder)
{
    if (!recorder->address)
        return "the job has no recorder; start it with `mpiwhy run`";
    if (recorder->unread_reason)
        return recorder->unread_reason;
    if (VECTOR_AT(recorder->tables[RECORD_PROCESS], struct record_process, 0)->flags & PROCESS_TORN)
        return "the rank was caught in the middle of an update; try again";
    return NULL;
}

static const char *why_partial(const struct recorder *recorder, mqs_op_class op_class)
{
    const struct record_process *process = recorder->tables[RECORD_PROCESS].items;
    if (process->flags & PROCESS_LOST_TRACK)
        return "the recorder lost track of some calls";
    if (process->phase == PHASE_BEFORE_INIT)
        return "the recorder has not seen MPI_Init in this rank";
    if (op_class == mqs_pending_sends && (process->flags & PROCESS_UNLISTED_SENDS))
        return "the recorder cannot see whether buffered sends and freed requests are still pending";
    if (op_class == mqs_pending_receives && (process->flags & PROCESS_UNLISTED_RECEIVES))
        return "the recorder cannot see whether freed requests are still pending";
    return NULL;
}

bool recorder_has_queues(const struct recorder *recorder)
{
    return !why_unreadable(recorder);
}

void recorder_list_contents(const struct recorder *recorder, mqsx_contents_fn *contents, void *context)
{
    const struct vector *operations = &recorder->tables[RECORD_OPERATIONS];
    VECTOR_FOR_EACH (const struct record_operation, operation, *operations)
        if (has_contents(operation))
            contents((struct mqsx_piece){ operation->buffer, operation->bytes }, context);
}

void recorder_fill_view(const struct recorder *recorder, struct view *view)
{
    const char *unread_reason = why_unreadable(recorder);
    if (!unread_reason) {
        size_t *slots = debugger_allocate((recorder->tables[RECORD_CONTEXTS].count + 1) * sizeof *slots);
        if (!slots || !fill(recorder, view, slots)) {
            view_clear(view);
            unread_reason = "the debugger ran out of memory";
        }
        debugger_free(slots);
    }
    view->listed[mqs_pending_sends] = view->listed[mqs_pending_receives] = !unread_reason;
    view->unread_reason[mqs_pending_sends] =
        unread_reason ? unread_reason : why_partial(recorder, mqs_pending_sends);
    view->unread_reason[mqs_pending_receives] =
        unread_reason ? unread_reason : why_partial(recorder, mqs_pending_receives);
    view->unread_reason[mqs_unexpected_messages] =
        unread_reason ? unread_reason : "the recorder cannot see messages arrive";
}

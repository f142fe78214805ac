#include "mpir/recorder/operations.h"

#include "mpir/recorder/contexts.h"
#include "mpir/recorder/loops.h"
#include "mpir/recorder/message_counts.h"
#include "mpir/recorder/paths/call_path.h"
#include "mpir/recorder/private_heap.h"

#include <string.h>

enum { MAX_OPERATIONS = 1 << 20 };

static struct operation **end_of_list = &recorder_state.operations;
static struct operation *unused_operations; /* linked through `sibling` */

struct operation *operation_like(const struct operation *model)
{
    static size_t allocated;
    struct operation *operation = unused_operations;
    if (operation) {
        unused_operations = operation->sibling;
    } else if (allocated < MAX_OPERATIONS && (operation = private_heap_alloc(sizeof *operation))) {
        allocated++;
    } else {
        state_set_flag(PROCESS_LOST_TRACK);
        return NULL;
    }
    /* Past 256 bytes, gcc copies with a string instruction, which is slow to start. */
    memcpy(operation, model, offsetof(struct operation, step));
    operation->step = model->step;
    context_ref(operation->context);
    return operation;
}

uint16_t operation_find_path(const struct call *call)
{
    uint16_t path = call_path_find(call->spec->family, call->frame);
    if (!call->is_nested)
        loops_set_path(call->thread, call_path_number(path), path);
    return path;
}

struct operation *operation_new(const struct call *call, enum record_operation_kind kind,
                                struct context *context)
{
    uint16_t path = kind == OPERATION_COLLECTIVE ? operation_find_path(call) : 0;
    /* A copy is faster than the string instruction with which gcc would clear it. */
    static const struct operation zeros;
    const struct operation *model = &zeros;
    OPTIMIZER_BARRIER(model);
    struct operation *operation = operation_like(model);
    if (!operation)
        return NULL;
    operation->row.context = context ? context->serial : 0;
    operation->row.kind = kind;
    operation->row.peer = operation->row.tag = RECORD_NONE;
    operation->row.bytes = -1;
    operation->row.call = call->spec->name;
    operation->row.site = call->site;
    operation->context = context;
    operation->receives = kind == OPERATION_RECEIVE;
    operation->path = path;
    context_ref(context);
    return operation;
}

void operation_begin(struct operation *operation)
{
    if (!operation || operation->active)
        return;
    operation->active = true;
    mpiwhy_operation_row *row = &operation->row;
    if (row->kind == OPERATION_SEND && operation->partitions > 0) {
        operation->partitions_unready = operation->partitions;
        row->flags |= OPERATION_UNREADY;
    } else if (row->kind == OPERATION_SEND) {
        message_counts_add_sends(operation, 1);
    } else if (row->kind == OPERATION_COLLECTIVE) {
        row->sequence = context_enter_step(operation->context, &operation->step, operation->path);
    }
    operation->next = NULL;
    operation->link = end_of_list;
    *end_of_list = operation;
    end_of_list = &operation->next;
}

void operations_begin(struct operation *chain)
{
    for (; chain; chain = chain->sibling)
        operation_begin(chain);
}

void operation_await(struct operation *operation, const struct thread_state *thread)
{
    if (operation) {
        operation->row.waiter = thread->row.tid;
        operation->waiter_serial = thread->row.serial;
    }
}

void operations_await(struct operation *chain, const struct thread_state *thread)
{
    for (; chain; chain = chain->sibling)
        operation_await(chain, thread);
}

bool operations_need_status(const struct operation *chain)
{
    return chain && chain->needs_status;
}

COLD static bool was_cancelled(const void *status)
{
    int cancelled = 0;
    mpi.Test_cancelled(status, &cancelled);
    return cancelled;
}

struct operation_outcome operations_outcome(const struct operation *chain, int result, const void *status)
{
    struct operation_outcome outcome = { .failed = result != MPI_SUCCEEDED };
    if (UNLIKELY(outcome.failed) || !operations_need_status(chain) || !status || chain->without_status)
        return outcome;
    int32_t envelope[2];
    memcpy(envelope, (const char *)status + abi.status_source_offset, sizeof envelope);
    return (struct operation_outcome){ .cancelled =
                                           (chain->row.flags & OPERATION_CANCELLED) && was_cancelled(status),
                                       .has_envelope = true,
                                       .source = envelope[0],
                                       .tag = envelope[1] };
}

static void count_receive(struct operation *receive, struct operation_outcome outcome)
{
    const mpiwhy_operation_row *row = &receive->row;
    if (outcome.failed || (receive->needs_status && !outcome.has_envelope))
        message_counts_mark_inexact(receive->context, row->peer);
    else if (!outcome.has_envelope)
        message_counts_add_receives(receive->context, row->peer, row->tag, 1);
    else if (!outcome.cancelled)
        message_counts_add_receives(receive->context, outcome.source, outcome.tag, 1);
}

static void unlist(struct operation *operation)
{
    *operation->link = operation->next;
    if (operation->next)
        operation->next->link = operation->link;
    else
        end_of_list = operation->link;
}

void operation_complete(struct operation *operation, struct operation_outcome outcome)
{
    if (!operation || !operation->active)
        return;
    mpiwhy_operation_row *row = &operation->row;
    if (operation->receives)
        count_receive(operation, outcome);
    else if (row->kind == OPERATION_SEND && (outcome.failed || (row->flags & OPERATION_CANCELLED)))
        message_counts_mark_inexact(operation->context, row->peer);
    else if (row->kind == OPERATION_COLLECTIVE && outcome.failed && !operation->may_fail)
        context_set_flag(operation->context, CONTEXT_STEP_FAILED);
    if (row->flags & OPERATION_BUFFERED)
        context_note_buffered_send(operation->context);
    unlist(operation);
    operation->active = false;
    row->flags &= ~(OPERATION_CANCELLED | OPERATION_UNREADY | OPERATION_DONE);
    row->waiter = 0;
}

void operations_complete(struct operation *chain, struct operation_outcome outcome)
{
    for (; chain; chain = chain->sibling)
        operation_complete(chain, outcome);
}

__attribute__((flatten)) NOINLINE void operations_finish(struct operation *chain,
                                                         struct operation_outcome outcome)
{
    operations_complete(chain, outcome);
    operations_discard(chain);
}

void operations_abandon(const struct thread_state *thread)
{
    for (struct operation *operation = recorder_state.operations; operation; operation = operation->next)
        if (!operation->request && operation->row.waiter == thread->row.tid &&
            operation->waiter_serial == thread->row.serial)
            operation_complete(operation, (struct operation_outcome){ .failed = true });
}

void operations_discard(struct operation *chain)
{
    while (chain) {
        struct operation *operation = chain;
        chain = chain->sibling;
        if (operation->active)
            unlist(operation);
        context_unref(operation->context);
        operation->sibling = unused_operations;
        unused_operations = operation;
    }
}

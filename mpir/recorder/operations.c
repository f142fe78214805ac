#include "mpir/recorder/operations.h"

#include "mpir/recorder/contexts.h"
#include "mpir/recorder/ledger.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_OPERATIONS = 1 << 20, MAX_SPARES = 1024 };

static struct operation **end_of_list = &recorder_state.operations;
static struct operation *spares;
static size_t allocated_count, spare_count;

RARE static struct operation *allocate(void)
{
    struct operation *operation = allocated_count < MAX_OPERATIONS ? malloc(sizeof *operation) : NULL;
    if (operation)
        allocated_count++;
    else
        state_set_flag(PROCESS_LOST_TRACK);
    return operation;
}

RARE static void deallocate(struct operation *operation)
{
    free(operation);
    allocated_count--;
}

struct operation *operation_new(const struct call *call, enum record_operation_kind kind,
                                struct context *context)
{
    struct operation *operation = spares;
    if (operation) {
        spares = operation->sibling;
        spare_count--;
    } else if (!(operation = allocate())) {
        return NULL;
    }
    context_hold(context);
    /* The other fields are set where they come into use: clearing them too would double a call's cost. */
    operation->row = (mpiwhy_operation_row){ .context = context ? context->serial : 0,
                                             .kind = kind,
                                             .peer = RECORD_NONE,
                                             .tag = RECORD_NONE,
                                             .bytes = -1,
                                             .call = call->spec->name,
                                             .site = call->site };
    operation->context = context;
    operation->sibling = NULL;
    operation->request = 0;
    operation->partitions = 0;
    operation->active = operation->needs_status = operation->without_status = false;
    operation->may_fail = operation->persistent = false;
    operation->receives = kind == OPERATION_RECEIVE;
    return operation;
}

void operation_begin(struct operation *operation)
{
    if (!operation || operation->active)
        return;
    mpiwhy_operation_row *row = &operation->row;
    if (row->kind == OPERATION_SEND && operation->partitions > 0) {
        operation->partitions_unready = operation->partitions;
        row->flags |= OPERATION_UNREADY;
    } else if (row->kind == OPERATION_SEND) {
        ledger_add_send(operation->context, row);
    } else if (row->kind == OPERATION_COLLECTIVE) {
        row->sequence = context_enter_step(operation->context, &operation->step);
    }
    operation->active = true;
    operation->next = NULL;
    operation->link = end_of_list;
    *end_of_list = operation;
    end_of_list = &operation->next;
}

APART static void begin_siblings(struct operation *chain)
{
    for (; chain; chain = chain->sibling)
        operation_begin(chain);
}

void operations_begin(struct operation *chain)
{
    struct operation *rest = chain ? chain->sibling : NULL;
    operation_begin(chain);
    if (rest)
        begin_siblings(rest);
}

void operation_await(struct operation *operation, const struct thread *thread)
{
    if (operation) {
        operation->row.waiter = thread->row.tid;
        operation->waiter_serial = thread->row.serial;
    }
}

void operations_await(struct operation *chain, const struct thread *thread)
{
    operation_await(chain, thread);
    while (chain && UNLIKELY(chain = chain->sibling))
        operation_await(chain, thread);
}

bool operations_need_status(const struct operation *chain)
{
    return chain && chain->needs_status;
}

RARE static bool was_cancelled(const void *status)
{
    int cancelled = 0;
    mpi.Test_cancelled(status, &cancelled);
    return cancelled;
}

struct outcome operations_outcome(const struct operation *chain, int result, const void *status)
{
    struct outcome outcome = { .failed = result != MPI_SUCCEEDED };
    if (UNLIKELY(outcome.failed) || !operations_need_status(chain) || !status || chain->without_status)
        return outcome;
    int32_t envelope[2];
    memcpy(envelope, (const char *)status + abi.status_source_offset, sizeof envelope);
    return (struct outcome){ .cancelled = (chain->row.flags & OPERATION_CANCELLED) && was_cancelled(status),
                             .has_envelope = true,
                             .source = envelope[0],
                             .tag = envelope[1] };
}

static void count_receive(struct operation *receive, struct outcome outcome)
{
    const mpiwhy_operation_row *row = &receive->row;
    if (outcome.failed || (receive->needs_status && !outcome.has_envelope))
        ledger_mark_inexact(receive->context, row->peer);
    else if (!outcome.cancelled)
        ledger_add_receive(receive->context, outcome.has_envelope ? outcome.source : row->peer,
                           outcome.has_envelope ? outcome.tag : row->tag);
}

RARE static void note_doubtful_end(const struct operation *operation, bool failed)
{
    const mpiwhy_operation_row *row = &operation->row;
    if (row->kind == OPERATION_SEND && (failed || (row->flags & OPERATION_CANCELLED)))
        ledger_mark_inexact(operation->context, row->peer);
    else if (row->kind == OPERATION_COLLECTIVE && failed && !operation->may_fail)
        context_set_flag(operation->context, CONTEXT_FOREIGN); /* its steps may no longer line up */
    if (row->flags & OPERATION_BUFFERED)
        state_set_flag(PROCESS_UNLISTED_SENDS);
}

static void enter_outcome(struct operation *operation, struct outcome outcome)
{
    if (operation->receives)
        count_receive(operation, outcome);
    else if (outcome.failed || (operation->row.flags & (OPERATION_CANCELLED | OPERATION_BUFFERED)))
        note_doubtful_end(operation, outcome.failed);
}

static void unlist(struct operation *operation)
{
    *operation->link = operation->next;
    if (operation->next)
        operation->next->link = operation->link;
    else
        end_of_list = operation->link;
}

static void recycle(struct operation *operation)
{
    context_release(operation->context);
    if (spare_count == MAX_SPARES) {
        deallocate(operation);
        return;
    }
    operation->sibling = spares;
    spares = operation;
    spare_count++;
}

void operation_complete(struct operation *operation, struct outcome outcome)
{
    if (!operation || !operation->active)
        return;
    enter_outcome(operation, outcome);
    unlist(operation);
    operation->active = false;
    operation->row.flags &= ~(OPERATION_CANCELLED | OPERATION_UNREADY | OPERATION_DONE);
    operation->row.waiter = 0;
}

APART void operations_complete(struct operation *chain, struct outcome outcome)
{
    for (; chain; chain = chain->sibling)
        operation_complete(chain, outcome);
}

static void finish(struct operation *operation, struct outcome outcome)
{
    if (LIKELY(operation->active)) {
        enter_outcome(operation, outcome);
        unlist(operation);
    }
    recycle(operation);
}

APART static void finish_siblings(struct operation *chain, bool failed)
{
    for (struct operation *rest; chain; chain = rest) {
        rest = chain->sibling;
        finish(chain, (struct outcome){ .failed = failed });
    }
}

void operations_finish(struct operation *chain, struct outcome outcome)
{
    if (!chain)
        return;
    if (UNLIKELY(chain->sibling))
        finish_siblings(chain->sibling, outcome.failed);
    finish(chain, outcome);
}

void operations_abandon(const struct thread *thread)
{
    for (struct operation *operation = recorder_state.operations; operation; operation = operation->next)
        if (!operation->request && operation->row.waiter == thread->row.tid &&
            operation->waiter_serial == thread->row.serial)
            operation_complete(operation, (struct outcome){ .failed = true });
}

void operations_discard(struct operation *chain)
{
    while (chain) {
        struct operation *operation = chain;
        chain = chain->sibling;
        if (operation->active)
            unlist(operation);
        recycle(operation);
    }
}

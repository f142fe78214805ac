#include "mpir/recorder/operations.h"

#include "mpir/recorder/contexts.h"
#include "mpir/recorder/ledger.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_OPERATIONS = 1 << 20, MAX_SPARES = 1024 };

static struct operation *last;
static struct operation *spares;
static size_t live_count, spare_count;

static struct operation *allocate(void)
{
    struct operation *operation = spares;
    if (!operation)
        return live_count < MAX_OPERATIONS ? malloc(sizeof *operation) : NULL;
    spares = operation->sibling;
    spare_count--;
    return operation;
}

struct operation *operation_new(const struct call *call, enum record_operation_kind kind,
                                struct context *context)
{
    struct operation *operation = allocate();
    if (!operation) {
        state_set_flag(PROCESS_LOST_TRACK);
        return NULL;
    }
    live_count++;
    context_hold(context);
    *operation = (struct operation){
        .row = { .context = context ? context->serial : 0,
                 .kind = kind,
                 .peer = RECORD_NONE,
                 .tag = RECORD_NONE,
                 .bytes = -1,
                 .call = call->spec->name,
                 .site = call->site },
        .context = context,
    };
    return operation;
}

void operation_begin(struct operation *operation)
{
    if (!operation || operation->active)
        return;
    mpiwhy_operation_row *row = &operation->row;
    operation->partitions_unready = operation->partitions;
    if (row->kind == OPERATION_SEND && operation->partitions > 0)
        row->flags |= OPERATION_UNREADY;
    else if (row->kind == OPERATION_SEND)
        ledger_add_send(operation->context, row);
    else if (row->kind == OPERATION_COLLECTIVE)
        row->sequence = context_enter_step(operation->context, &operation->step);
    operation->active = true;
    operation->next = NULL;
    operation->previous = last;
    *(last ? &last->next : &mpiwhy_state.operations) = operation;
    last = operation;
}

void operations_begin(struct operation *chain)
{
    for (; chain; chain = chain->sibling)
        operation_begin(chain);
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
    for (; chain; chain = chain->sibling)
        operation_await(chain, thread);
}

static bool receives(const struct operation *operation)
{
    return (operation->row.kind == OPERATION_RECEIVE || operation->takes_message) &&
           operation->row.peer != RECORD_NONE;
}

static bool has_wildcard(const struct operation *operation)
{
    return operation->row.peer == RECORD_ANY || operation->row.tag == RECORD_ANY;
}

bool operations_need_status(const struct operation *chain)
{
    for (; chain; chain = chain->sibling)
        if (receives(chain) && (has_wildcard(chain) || (chain->row.flags & OPERATION_CANCELLED)))
            return true;
    return false;
}

struct outcome operations_outcome(const struct operation *chain, int result, const void *status)
{
    struct outcome outcome = { .failed = result != MPI_SUCCEEDED };
    if (outcome.failed || !status || !chain || chain->without_status || !operations_need_status(chain))
        return outcome;
    int32_t envelope[2];
    memcpy(envelope, (const char *)status + abi.status_source_offset, sizeof envelope);
    int cancelled = 0;
    if (chain->row.flags & OPERATION_CANCELLED)
        mpi.Test_cancelled(status, &cancelled);
    return (struct outcome){
        .cancelled = cancelled, .has_envelope = true, .source = envelope[0], .tag = envelope[1]
    };
}

static void count_receive(struct operation *receive, struct outcome outcome)
{
    mpiwhy_operation_row *row = &receive->row;
    bool doubtful = has_wildcard(receive) || (row->flags & OPERATION_CANCELLED);
    if (outcome.failed || (doubtful && !outcome.has_envelope))
        ledger_mark_inexact(receive->context, row->peer);
    else if (!doubtful)
        ledger_add_receive(receive->context, row->peer, row->tag);
    else if (!outcome.cancelled)
        ledger_add_receive(receive->context, outcome.source, outcome.tag);
}

static void unlist(struct operation *operation)
{
    *(operation->previous ? &operation->previous->next : &mpiwhy_state.operations) = operation->next;
    *(operation->next ? &operation->next->previous : &last) = operation->previous;
    operation->active = false;
}

void operation_complete(struct operation *operation, struct outcome outcome)
{
    if (!operation || !operation->active)
        return;
    mpiwhy_operation_row *row = &operation->row;
    if (receives(operation))
        count_receive(operation, outcome);
    else if (row->kind == OPERATION_SEND && (outcome.failed || (row->flags & OPERATION_CANCELLED)))
        ledger_mark_inexact(operation->context, row->peer);
    else if (row->kind == OPERATION_COLLECTIVE && outcome.failed && !operation->may_fail)
        context_set_flag(operation->context, CONTEXT_FOREIGN); /* its steps may no longer line up */
    if (row->flags & OPERATION_BUFFERED)
        state_set_flag(PROCESS_UNLISTED_SENDS);
    unlist(operation);
    row->flags &= ~(OPERATION_CANCELLED | OPERATION_UNREADY | OPERATION_DONE);
    row->waiter = 0;
}

void operations_complete(struct operation *chain, struct outcome outcome)
{
    for (; chain; chain = chain->sibling)
        operation_complete(chain, outcome);
}

void operations_abandon(const struct thread *thread)
{
    for (struct operation *operation = mpiwhy_state.operations; operation; operation = operation->next)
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
        context_release(operation->context);
        live_count--;
        if (spare_count == MAX_SPARES) {
            free(operation);
        } else {
            operation->sibling = spares;
            spares = operation;
            spare_count++;
        }
    }
}

/* The calls on requests: start, cancel, free, and every wait and test. */
#include "mpir/recorder/handlers/handlers.h"
#include "mpir/recorder/handlers/perform.h"
#include "mpir/recorder/requests.h"

#include <stdlib.h>

enum { ON_STACK = 16 };

/* The requests of one wait or test. MPI overwrites the handles, so they are looked up beforehand. */
struct batch {
    struct call *call;
    int count;
    bool has_stranger; /* a request that we did not see being made, such as a generalized one */
    bool needs_status;
    struct slot {
        struct operation *request;
        struct outcome outcome;
        bool finished;
    } * slots, slots_on_stack[ON_STACK];
    void *own_statuses;
    _Alignas(word) char statuses_on_stack[ON_STACK * MAX_STATUS_BYTES];
};

static int request_count(const struct call *call)
{
    int count = HAS(call, count) ? INT(call, count) : 1;
    return (HAS(call, request) || WORD(call, requests)) && count > 0 ? count : 0;
}

static word handle_at(const struct call *call, int index)
{
    return HAS(call, request) ? HANDLE(call, request) : abi_handle_at(POINTER(call, requests), index);
}

static void claim_requests(struct batch *batch)
{
    struct call *call = batch->call;
    state_lock();
    for (int i = 0; i < batch->count; i++) {
        word handle = handle_at(call, i);
        struct operation *request = handle == abi.request_null ? NULL : requests_claim(handle);
        batch->slots[i] = (struct slot){ .request = request };
        batch->has_stranger |= !request && handle != abi.request_null;
        batch->needs_status |= operations_need_status(request);
        operations_await(request, call->thread);
    }
    state_unlock();
}

static bool batch_open(struct batch *batch, struct call *call, bool status_for_each)
{
    batch->call = call;
    batch->count = request_count(call);
    batch->has_stranger = batch->needs_status = false;
    batch->own_statuses = NULL;
    batch->slots =
        batch->count <= ON_STACK ? batch->slots_on_stack : malloc(batch->count * sizeof *batch->slots);
    if (!batch->slots) {
        state_set_flag(PROCESS_LOST_TRACK);
        return false;
    }
    claim_requests(batch);
    if (batch->needs_status && WORD(call, status) == abi.status_ignore) {
        size_t count = status_for_each ? (size_t)batch->count : 1;
        if (count > ON_STACK)
            batch->own_statuses = malloc(count * abi.status_bytes);
        void *statuses = count > ON_STACK ? batch->own_statuses : batch->statuses_on_stack;
        WORD(call, status) = statuses ? (word)statuses : abi.status_ignore;
    }
    return true;
}

static int batch_forward(struct batch *batch, enum record_wait wait)
{
    struct call *call = batch->call;
    if (call_is(call, POLLS))
        return call_forward(call, WAIT_POLL);
    if (!batch->has_stranger)
        return call_forward(call, wait);
    state_begin_update();
    struct operation *stand_in = operation_new(call, OPERATION_OPAQUE, NULL);
    operation_begin(stand_in);
    operation_await(stand_in, call->thread);
    state_end_update();
    int result = call_forward(call, wait);
    state_begin_update();
    operations_discard(stand_in);
    state_count_progress();
    state_end_update();
    return result;
}

static void batch_finish(struct batch *batch, int index, int status_index)
{
    if (index < 0 || index >= batch->count)
        return;
    word statuses = WORD(batch->call, status);
    const void *status =
        statuses == abi.status_ignore ? NULL : (void *)(statuses + status_index * abi.status_bytes);
    struct slot *slot = &batch->slots[index];
    slot->outcome = operations_outcome(slot->request, MPI_SUCCEEDED, status);
    slot->finished = true;
}

/* After an error, only the handles tell which requests are gone, and nothing tells what they carried. */
static void batch_fail(struct batch *batch)
{
    for (int i = 0; i < batch->count; i++) {
        struct slot *slot = &batch->slots[i];
        slot->outcome = (struct outcome){ .failed = true };
        slot->finished =
            slot->request && (slot->request->persistent || handle_at(batch->call, i) == abi.request_null);
    }
}

/* Returns whether that was progress. */
static bool settle(const struct call *call, const struct slot *slot, bool *remembered)
{
    struct operation *request = slot->request;
    bool progress = request->active && !slot->outcome.cancelled;
    if (call_is(call, PEEKS)) {
        progress &= !(request->row.flags & OPERATION_DONE);
        for (; request && request->active; request = request->sibling)
            request->row.flags |= OPERATION_DONE;
        return progress;
    }
    if (!*remembered)
        call_remember(call, request);
    *remembered = true;
    operations_complete(request, slot->outcome);
    if (!request->persistent) {
        requests_remove(request);
        operations_discard(request);
    }
    return progress;
}

static int batch_close(struct batch *batch, int result)
{
    struct call *call = batch->call;
    if (result != MPI_SUCCEEDED)
        batch_fail(batch);
    bool any_finished = false, progress = false, remembered = false;
    for (int i = 0; i < batch->count; i++)
        any_finished |= batch->slots[i].finished && batch->slots[i].request;
    /* A failed poll changes no list, so a rank that polls is never caught in an update. */
    any_finished ? state_begin_update() : state_lock();
    for (int i = 0; i < batch->count; i++) {
        const struct slot *slot = &batch->slots[i];
        if (slot->request)
            slot->request->claimed = false;
        if (slot->request && slot->finished)
            progress |= settle(call, slot, &remembered);
    }
    if (progress)
        state_count_progress();
    if (progress || !call_is(call, POLLS))
        call_stop_waiting(call);
    else
        call_poll_failed(call);
    any_finished ? state_end_update() : state_unlock();
    if (batch->slots != batch->slots_on_stack)
        free(batch->slots);
    free(batch->own_statuses);
    return result;
}

static bool says_finished(const struct call *call, int result)
{
    return result == MPI_SUCCEEDED && (!HAS(call, flag) || *(int *)POINTER(call, flag));
}

int on_wait_all(struct call *call)
{
    struct batch batch;
    if (!batch_open(&batch, call, true))
        return call_next(call);
    int result = batch_forward(&batch, WAIT_ALL);
    for (int i = 0; says_finished(call, result) && i < batch.count; i++)
        batch_finish(&batch, i, i);
    return batch_close(&batch, result);
}

int on_wait_any(struct call *call)
{
    struct batch batch;
    if (!batch_open(&batch, call, false))
        return call_next(call);
    int result = batch_forward(&batch, WAIT_ANY);
    if (says_finished(call, result))
        batch_finish(&batch, *(int *)POINTER(call, index), 0);
    return batch_close(&batch, result);
}

int on_wait_some(struct call *call)
{
    struct batch batch;
    if (!batch_open(&batch, call, true))
        return call_next(call);
    int result = batch_forward(&batch, WAIT_ANY);
    for (int i = 0; result == MPI_SUCCEEDED && i < *(int *)POINTER(call, done_count); i++)
        batch_finish(&batch, ((int *)POINTER(call, index))[i], i);
    return batch_close(&batch, result);
}

int on_parrived(struct call *call)
{
    state_lock();
    struct operation *receive = requests_find(HANDLE(call, request));
    if (receive && !receive->claimed)
        operation_await(receive, call->thread);
    state_unlock();
    int result = call_forward(call, WAIT_POLL);
    if (!says_finished(call, result))
        call_poll_failed(call);
    return result;
}

static struct operation *request_at(const struct call *call, int index)
{
    return index < request_count(call) ? requests_find(handle_at(call, index)) : NULL;
}

int on_start(struct call *call)
{
    state_begin_update();
    for (int i = 0; i < request_count(call); i++) {
        struct operation *request = request_at(call, i);
        if (request && request->persistent)
            operations_begin(request);
    }
    call_remember(call, request_at(call, 0));
    state_end_update();
    int result = call_forward(call, WAIT_NONE);
    if (result != MPI_SUCCEEDED)
        state_set_flag(PROCESS_LOST_TRACK);
    return result;
}

int on_cancel(struct call *call)
{
    state_begin_update();
    struct operation *request = request_at(call, 0);
    for (struct operation *part = request; part && part->active; part = part->sibling)
        part->row.flags |= OPERATION_CANCELLED;
    call_remember(call, request);
    state_end_update();
    return call_forward(call, WAIT_NONE);
}

int on_request_free(struct call *call)
{
    state_lock();
    struct operation *request = request_count(call) ? requests_claim(handle_at(call, 0)) : NULL;
    state_unlock();
    int result = call_forward(call, WAIT_NONE);
    if (!request)
        return result;
    state_begin_update();
    request->claimed = false;
    if (result == MPI_SUCCEEDED) {
        call_remember(call, request);
        /* A freed send is in the ledger already, but nobody will see a freed receive end. */
        for (struct operation *part = request; part; part = part->sibling) {
            bool receives = part->row.kind == OPERATION_RECEIVE;
            if (part->active && !(part->row.flags & OPERATION_DONE))
                state_set_flag(receives ? PROCESS_UNLISTED_RECEIVES : PROCESS_UNLISTED_SENDS);
            operation_complete(part, (struct outcome){ .failed = receives });
        }
        requests_remove(request);
        operations_discard(request);
    }
    state_end_update();
    return result;
}

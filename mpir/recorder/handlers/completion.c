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
    struct operation **requests; /* NULL where there is none, or it has been settled */
    int claimed;
    bool has_stranger; /* a request that we did not see being made, such as a generalized one */
    bool needs_status;
    bool is_remembered;
    bool has_progress;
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
        struct operation *request = batch->requests[i] = requests_claim(handle);
        if (LIKELY(request)) {
            batch->claimed++;
            batch->needs_status |= operations_need_status(request);
            operations_await(request, call->thread);
        } else if (handle != abi.request_null) {
            batch->has_stranger = true;
        }
    }
    state_unlock();
}

static void give_back_requests(const struct batch *batch)
{
    for (int i = batch->count - 1; i >= 0; i--)
        if (batch->requests[i])
            requests_give_back(batch->requests[i]);
}

static struct operation *begin_stand_in(const struct call *call)
{
    state_begin_update();
    struct operation *stand_in = operation_new(call, OPERATION_OPAQUE, NULL);
    operation_begin(stand_in);
    operation_await(stand_in, call->thread);
    state_end_update();
    return stand_in;
}

RARE static void end_stand_in(struct operation *stand_in)
{
    state_begin_update();
    operations_discard(stand_in);
    state_count_progress();
    state_end_update();
}

static void settle(struct batch *batch, int index, struct outcome outcome)
{
    struct operation *request = batch->requests[index];
    bool is_progress = request->active && !outcome.cancelled;
    if (call_is(batch->call, PEEKS)) {
        batch->has_progress |= is_progress && !(request->row.flags & OPERATION_DONE);
        for (; request && request->active; request = request->sibling)
            request->row.flags |= OPERATION_DONE;
        return;
    }
    batch->has_progress |= is_progress;
    if (!batch->is_remembered)
        call_remember(batch->call, request);
    batch->is_remembered = true;
    if (UNLIKELY(request->persistent)) {
        operations_complete(request, outcome);
        return;
    }
    batch->requests[index] = NULL;
    batch->claimed--;
    requests_remove(request);
    operations_finish(request, outcome);
}

static void settle_success(struct batch *batch, int index, int status_index)
{
    if (index < 0 || index >= batch->count || !batch->requests[index])
        return;
    struct outcome outcome = { 0 };
    word statuses = WORD(batch->call, status);
    if (operations_need_status(batch->requests[index]) && statuses != abi.status_ignore) {
        state_end_update(); /* MPI may have to be asked, and the record is whole between two requests */
        outcome = operations_outcome(batch->requests[index], MPI_SUCCEEDED,
                                     (void *)(statuses + status_index * abi.status_bytes));
        state_begin_update();
    }
    settle(batch, index, outcome);
}

enum ending { ENDS_ALL, ENDS_ONE, ENDS_SOME };

static void settle_those_ended(struct batch *batch, enum ending ending, int result)
{
    const struct call *call = batch->call;
    if (UNLIKELY(result != MPI_SUCCEEDED)) {
        /* Only the handles tell which requests are gone, and nothing tells what they carried. */
        for (int i = 0; i < batch->count; i++)
            if (batch->requests[i] &&
                (batch->requests[i]->persistent || handle_at(call, i) == abi.request_null))
                settle(batch, i, (struct outcome){ .failed = true });
    } else if (ending == ENDS_ONE) {
        settle_success(batch, *(int *)POINTER(call, index), 0);
    } else if (ending == ENDS_SOME) {
        for (int i = 0; i < *(int *)POINTER(call, done_count); i++)
            settle_success(batch, ((int *)POINTER(call, index))[i], i);
    } else {
        for (int i = 0; i < batch->count; i++)
            settle_success(batch, i, i);
    }
}

static bool says_finished(const struct call *call, int result)
{
    return result == MPI_SUCCEEDED && (!HAS(call, flag) || *(int *)POINTER(call, flag));
}

static bool may_have_ended_any(const struct call *call, enum ending ending, int result)
{
    if (!says_finished(call, result))
        return result != MPI_SUCCEEDED;
    if (ending == ENDS_ONE)
        return *(int *)POINTER(call, index) >= 0;
    return ending == ENDS_ALL || *(int *)POINTER(call, done_count) > 0;
}

static void end_wait(const struct batch *batch)
{
    if (batch->has_progress || !call_is(batch->call, POLLS))
        call_stop_waiting(batch->call);
    else
        call_poll_failed(batch->call);
}

static void close_batch(struct batch *batch, enum ending ending, int result)
{
    /* A failed poll changes no list, so a rank that polls is never caught in an update. */
    if (batch->claimed > 0 && may_have_ended_any(batch->call, ending, result)) {
        state_begin_update();
        settle_those_ended(batch, ending, result);
        if (batch->claimed > 0)
            give_back_requests(batch);
        if (batch->has_progress)
            state_count_progress();
        end_wait(batch);
        state_end_update();
    } else {
        state_lock();
        give_back_requests(batch);
        end_wait(batch);
        state_unlock();
    }
}

static int wait_or_test(struct call *call, enum ending ending)
{
    struct operation *requests[ON_STACK];
    _Alignas(word) char statuses[ON_STACK * MAX_STATUS_BYTES];
    struct batch batch = { .call = call, .count = request_count(call), .requests = requests };
    void *room_for_statuses = statuses;
    if (batch.count > ON_STACK) {
        batch.requests = malloc(batch.count * (sizeof *requests + abi.status_bytes));
        if (!batch.requests) {
            state_set_flag(PROCESS_LOST_TRACK);
            return call_next(call);
        }
        room_for_statuses = batch.requests + batch.count;
    }
    claim_requests(&batch);
    if (batch.needs_status && WORD(call, status) == abi.status_ignore)
        WORD(call, status) = (word)room_for_statuses;
    enum record_wait wait = call_is(call, POLLS) ? WAIT_POLL : ending == ENDS_ALL ? WAIT_ALL : WAIT_ANY;
    struct operation *stand_in =
        UNLIKELY(batch.has_stranger) && wait != WAIT_POLL ? begin_stand_in(call) : NULL;
    int result = call_forward(call, wait);
    if (UNLIKELY(stand_in))
        end_stand_in(stand_in);
    close_batch(&batch, ending, result);
    if (batch.count > ON_STACK)
        free(batch.requests);
    return result;
}

int on_wait_all(struct call *call)
{
    return wait_or_test(call, ENDS_ALL);
}

int on_wait_any(struct call *call)
{
    return wait_or_test(call, ENDS_ONE);
}

int on_wait_some(struct call *call)
{
    return wait_or_test(call, ENDS_SOME);
}

int on_parrived(struct call *call)
{
    state_lock();
    struct operation *receive = requests_find_unclaimed(HANDLE(call, request));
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
    for (struct operation *part = request; part && part->active; part = part->sibling) {
        part->row.flags |= OPERATION_CANCELLED;
        part->needs_status = part->receives;
    }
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
    } else {
        requests_give_back(request);
    }
    state_end_update();
    return result;
}

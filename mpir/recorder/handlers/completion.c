/* The calls on requests: start, cancel, free, and every wait and test. */
#include "mpir/recorder/handlers/completion.h"

#include "mpir/recorder/fastpath/call_cache.h"
#include "mpir/recorder/fastpath/poll_cache.h"
#include "mpir/recorder/handlers/common.h"
#include "mpir/recorder/handlers/handlers.h"
#include "mpir/recorder/request_arrays.h"
#include "mpir/recorder/requests.h"

/* The requests of one wait or test. MPI overwrites the handles, so they are looked up beforehand. */
struct batch {
    const struct call *call;
    int count;
    struct operation **requests; /* NULL where there is none, or it has been settled */
    struct request_array *array; /* which `requests` belongs to, or NULL */
    int claimed;
    bool has_stranger; /* a request that we did not see being made, such as a generalized one */
    bool needs_status;
    bool has_progress;
};

/* `handles` is NULL while the call's own are as they came. */
static void claim_requests(struct batch *batch, const word *handles)
{
    const struct call *call = batch->call;
    state_lock();
    for (int i = 0; i < batch->count; i++) {
        word handle = handles ? handles[i] : call_request_handle(call, i);
        struct operation *request = batch->requests[i] = requests_claim(handle);
        if (LIKELY(request && request->is_plain)) {
            batch->claimed++;
            operation_await(request, call->thread);
        } else if (request) {
            batch->claimed++;
            batch->needs_status |= operations_need_status(request);
            operations_await(request, call->thread);
        } else if (handle != abi.request_null) {
            batch->has_stranger = true;
        }
    }
    state_unlock();
}

static bool claim_array(struct batch *batch, const struct call *call)
{
    state_lock();
    struct request_array *array = batch->array = request_arrays_open(call);
    if (array) {
        batch->requests = array->requests;
        batch->claimed = array->claimed;
        batch->has_stranger = array->has_stranger;
        batch->needs_status = array->needs_status;
    }
    state_unlock();
    return array;
}

static void give_back_requests(const struct batch *batch)
{
    if (batch->array) {
        batch->array->busy = false;
        return;
    }
    for (int i = batch->count; batch->claimed > 0 && i-- > 0;)
        if (batch->requests[i])
            requests_give_back(batch->requests[i]);
}

RARE static struct operation *begin_stand_in(const struct call *call)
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
    state_count_progress(clock_now());
    state_end_update();
}

static void let_go(struct batch *batch, int index)
{
    if (batch->array) {
        batch->requests[index]->array_index = index;
        request_arrays_remove(batch->requests[index]);
    }
    batch->requests[index] = NULL;
    batch->claimed--;
}

static void settle(struct batch *batch, struct operation *request, int index, struct outcome outcome)
{
    bool is_progress = request->active && !outcome.cancelled;
    if (call_is(batch->call, PEEKS)) {
        batch->has_progress |= is_progress && !(request->row.flags & OPERATION_DONE);
        for (; request && request->active; request = request->sibling)
            request->row.flags |= OPERATION_DONE;
        return;
    }
    batch->has_progress |= is_progress;
    let_go(batch, index);
    if (UNLIKELY(request->persistent)) {
        operations_complete(request, outcome);
        requests_give_back(request);
    } else {
        requests_remove(request);
        operations_finish(request, outcome);
    }
}

static void settle_success(struct batch *batch, int index, int status_index)
{
    struct operation *request = batch->requests[index];
    if (LIKELY(request && request->is_plain) && !call_is(batch->call, PEEKS)) {
        batch->has_progress = true;
        let_go(batch, index);
        requests_remove(request);
        operation_finish_plain(request);
        return;
    }
    if (!request)
        return;
    struct outcome outcome = { 0 };
    word statuses = WORD(batch->call, status);
    if (operations_need_status(request) && statuses != abi.status_ignore) {
        state_end_update(); /* MPI may have to be asked, and the record is whole between two requests */
        outcome =
            operations_outcome(request, MPI_SUCCEEDED, (void *)(statuses + status_index * abi.status_bytes));
        state_begin_update();
    }
    settle(batch, request, index, outcome);
}

enum ending { ENDS_ALL, ENDS_ONE, ENDS_SOME };

static int ended_count(const struct batch *batch, enum ending ending)
{
    return ending == ENDS_ALL   ? batch->count
           : ending == ENDS_ONE ? 1
                                : *(int *)POINTER(batch->call, done_count);
}

/* The index of the request that the nth status is for, or -1 if we have none there. */
static int ended_index(const struct batch *batch, enum ending ending, int nth)
{
    int index = ending == ENDS_ALL ? nth : ((int *)POINTER(batch->call, index))[nth];
    return ending == ENDS_ALL || (index >= 0 && index < batch->count) ? index : -1;
}

static void remember(const struct batch *batch, int index)
{
    if (!call_is(batch->call, PEEKS))
        call_remember(batch->call, batch->requests[index]);
}

static void settle_successes(struct batch *batch, enum ending ending)
{
    int count = ended_count(batch, ending);
    for (int nth = 0; nth < count; nth++) {
        int index = ended_index(batch, ending, nth);
        if (index >= 0 && batch->requests[index]) {
            remember(batch, index);
            break;
        }
    }
    /* Backwards, so that a loop's next round finds its spare operations in the order that it made them. */
    for (int nth = count - 1; nth >= 0; nth--) {
        int index = ended_index(batch, ending, nth);
        if (index >= 0)
            settle_success(batch, index, nth);
    }
}

/* After an error, only the handles tell which requests are gone, and nothing tells what they carried. */
static void settle_failures(struct batch *batch)
{
    for (int i = 0, settled = 0; i < batch->count; i++) {
        struct operation *request = batch->requests[i];
        if (!request || !(request->persistent || call_request_handle(batch->call, i) == abi.request_null))
            continue;
        if (settled++ == 0)
            remember(batch, i);
        settle(batch, request, i, (struct outcome){ .failed = true });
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
        if (LIKELY(result == MPI_SUCCEEDED))
            settle_successes(batch, ending);
        else
            settle_failures(batch);
        give_back_requests(batch);
        if (batch->has_progress)
            state_count_progress(clock_now());
        end_wait(batch);
        state_end_update();
    } else {
        state_lock();
        give_back_requests(batch);
        end_wait(batch);
        state_unlock();
        if (!batch->has_stranger)
            failed_polls_note(batch->call, batch->claimed > 0, batch->needs_status);
    }
}

void completion_end_wait_all(const struct call *call, struct operation **requests, int result)
{
    struct batch batch = { .call = call, .count = call_request_count(call), .requests = requests };
    for (int i = 0; i < batch.count; i++)
        batch.claimed += requests[i] != NULL;
    close_batch(&batch, ENDS_ALL, result);
}

APART static void close_repeated_poll(const struct call *call, const struct failed_poll *poll,
                                      enum ending ending, int result)
{
    struct operation *requests[MAX_POLLED_REQUESTS];
    struct batch batch = { .call = call, .count = poll->count, .requests = requests };
    claim_requests(&batch, poll->handles);
    close_batch(&batch, ending, result);
}

void completion_end_repeated_poll(const struct call *call, int result)
{
    close_repeated_poll(call, failed_polls_last(call), HAS(call, index) ? ENDS_ONE : ENDS_ALL, result);
}

static int repeat_poll(struct call *call, struct failed_poll *poll, enum ending ending)
{
    if (poll->needs_status && WORD(call, status) == abi.status_ignore)
        WORD(call, status) = (word)poll->statuses;
    bool follows_its_failure = call_follows_its_failure(call);
    int result = call_forward(call, WAIT_POLL);
    call->fails_again =
        follows_its_failure && poll->has_requests && result == MPI_SUCCEEDED && !says_finished(call, result);
    struct call_copy copy;
    if (UNLIKELY(may_have_ended_any(call, ending, result)) && poll->has_requests)
        close_repeated_poll(call_copy(call, &copy), poll, ending, result);
    else
        call_poll_failed(call);
    return result;
}

static int claim_and_forward(struct call *call, enum ending ending)
{
    struct operation *requests[MAX_POLLED_REQUESTS];
    requests[0] = NULL; /* gcc cannot tell that it goes unread without a count */
    _Alignas(word) char statuses[MAX_POLLED_REQUESTS * MAX_STATUS_BYTES];
    struct batch batch = { .call = call, .count = call_request_count(call), .requests = requests };
    void *room_for_statuses = statuses;
    struct call_copy copy;
    if (batch.count <= MAX_POLLED_REQUESTS) {
        claim_requests(&batch, NULL);
    } else if (claim_array(&batch, call_copy(call, &copy))) {
        room_for_statuses = batch.array->statuses;
    } else {
        state_set_flag(PROCESS_LOST_TRACK);
        return call_next(call);
    }
    if (batch.needs_status && WORD(call, status) == abi.status_ignore)
        WORD(call, status) = (word)room_for_statuses;
    enum record_wait wait = call_is(call, POLLS) ? WAIT_POLL : ending == ENDS_ALL ? WAIT_ALL : WAIT_ANY;
    struct operation *stand_in =
        UNLIKELY(batch.has_stranger) && wait != WAIT_POLL ? begin_stand_in(call_copy(call, &copy)) : NULL;
    int result = call_forward(call, wait);
    if (UNLIKELY(stand_in))
        end_stand_in(stand_in);
    close_batch(&batch, ending, result);
    return result;
}

/* It is the repeated poll that a program makes by the million, so that one gets the registers. */
__attribute__((flatten)) APART static int poll_anew(struct call *call, enum ending ending)
{
    return claim_and_forward(call, ending);
}

static int wait_or_test(struct call *call, enum ending ending)
{
    if (!call_is(call, POLLS))
        return claim_and_forward(call, ending);
    struct call_copy copy;
    struct failed_poll *repeated = failed_polls_find(call);
    return LIKELY(repeated) ? repeat_poll(call, repeated, ending) : poll_anew(call_copy(call, &copy), ending);
}

int on_wait_all(struct call *call)
{
    if (call_is(call, REPEATS) && !state_expects_threads())
        habits_learn_wait(call);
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
    struct operation *receive = requests_claim(HANDLE(call, request));
    operation_await(receive, call->thread);
    if (receive)
        requests_give_back(receive);
    state_unlock();
    int result = call_forward(call, WAIT_POLL);
    if (!says_finished(call, result))
        call_poll_failed(call);
    return result;
}

static struct operation *request_at(const struct call *call, int index)
{
    return index < call_request_count(call) ? requests_find(call_request_handle(call, index)) : NULL;
}

int on_start(struct call *call)
{
    state_begin_update();
    for (int i = 0; i < call_request_count(call); i++) {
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
        part->is_plain = false;
        if (part->array)
            part->array->needs_status |= part->needs_status;
        part->handles_edition = 0; /* it is no longer as its arguments made it */
    }
    call_remember(call, request);
    state_end_update();
    return call_forward(call, WAIT_NONE);
}

int on_request_free(struct call *call)
{
    state_lock();
    struct operation *request =
        call_request_count(call) ? requests_claim(call_request_handle(call, 0)) : NULL;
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

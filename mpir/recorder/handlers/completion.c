/* Handles the calls on requests: start, cancel, free, and every wait and test. */
#include "mpir/recorder/handlers/completion.h"

#include "mpir/recorder/fastpath/call_cache.h"
#include "mpir/recorder/fastpath/poll_cache.h"
#include "mpir/recorder/fastpath/request_arrays.h"
#include "mpir/recorder/handlers/common.h"
#include "mpir/recorder/handlers/handlers.h"
#include "mpir/recorder/requests.h"

/* The requests of one wait or test. MPI overwrites the handles, so they are looked up beforehand. */
struct request_batch {
    const struct call *call;
    int count;
    struct operation **requests; /* NULL where there is none, or it has ended */
    struct request_array *array; /* which `requests` belongs to, or NULL */
    int claimed;
    bool has_unknown_request; /* one whose creation was not recorded, such as a generalized one */
    bool needs_status;
    bool has_progress;
};

/* `handles` is a copy of the call's handles, or NULL if MPI has not yet overwritten them. */
static void claim_requests(struct request_batch *batch, const word *handles)
{
    const struct call *call = batch->call;
    state_lock();
    for (int i = 0; i < batch->count; i++) {
        word handle = handles ? handles[i] : call_request_handle(call, i);
        struct operation *request = batch->requests[i] = requests_claim(handle);
        if (request) {
            batch->claimed++;
            batch->needs_status |= operations_need_status(request);
            operations_await(request, call->thread);
        } else if (handle != abi.request_null) {
            batch->has_unknown_request = true;
        }
    }
    state_unlock();
}

static bool claim_array(struct request_batch *batch, const struct call *call)
{
    state_lock();
    struct request_array *array = batch->array = request_arrays_open(call);
    if (array) {
        batch->requests = array->requests;
        batch->claimed = array->claimed;
        batch->has_unknown_request = array->has_unknown_request;
        batch->needs_status = array->needs_status;
    }
    state_unlock();
    return array;
}

static void unclaim_requests(const struct request_batch *batch)
{
    if (batch->array) {
        batch->array->busy = false;
        return;
    }
    for (int i = batch->count; batch->claimed > 0 && i-- > 0;)
        if (batch->requests[i])
            requests_unclaim(batch->requests[i]);
}

COLD static struct operation *begin_placeholder(const struct call *call)
{
    state_begin_update();
    struct operation *placeholder = operation_new(call, OPERATION_OPAQUE, NULL);
    operation_begin(placeholder);
    operation_await(placeholder, call->thread);
    state_end_update();
    return placeholder;
}

COLD static void end_placeholder(struct operation *placeholder)
{
    state_begin_update();
    operations_discard(placeholder);
    state_count_progress(clock_now());
    state_end_update();
}

static void remove_from_batch(struct request_batch *batch, int index)
{
    if (batch->array) {
        batch->requests[index]->array_index = index;
        request_arrays_remove(batch->requests[index]);
    }
    batch->requests[index] = NULL;
    batch->claimed--;
}

static void end_request(struct request_batch *batch, struct operation *request, int index,
                        struct operation_outcome outcome)
{
    bool is_progress = request->active && !outcome.cancelled;
    if (call_is(batch->call, PEEKS)) {
        batch->has_progress |= is_progress && !(request->row.flags & OPERATION_DONE);
        for (; request && request->active; request = request->sibling)
            request->row.flags |= OPERATION_DONE;
        return;
    }
    batch->has_progress |= is_progress;
    remove_from_batch(batch, index);
    if (UNLIKELY(request->persistent)) {
        operations_complete(request, outcome);
        requests_unclaim(request);
    } else {
        requests_remove(request);
        operations_finish(request, outcome);
    }
}

static void end_succeeded_request(struct request_batch *batch, int index, int status_index)
{
    struct operation *request = batch->requests[index];
    struct operation_outcome outcome = { 0 };
    word statuses = WORD(batch->call, status);
    if (operations_need_status(request) && statuses != abi.status_ignore) {
        state_end_update(); /* this may call MPI; the record is consistent between two requests */
        outcome =
            operations_outcome(request, MPI_SUCCEEDED, (void *)(statuses + status_index * abi.status_bytes));
        state_begin_update();
    }
    end_request(batch, request, index, outcome);
}

enum completion_mode { ENDS_ALL, ENDS_ONE, ENDS_SOME };

static int ended_count(const struct request_batch *batch, enum completion_mode mode)
{
    return mode == ENDS_ALL ? batch->count : mode == ENDS_ONE ? 1 : *(int *)POINTER(batch->call, done_count);
}

/* Returns the index of the request that the nth status is for, or -1 if there is none. */
static int ended_index(const struct request_batch *batch, enum completion_mode mode, int nth)
{
    int index = mode == ENDS_ALL ? nth : ((int *)POINTER(batch->call, index))[nth];
    return mode == ENDS_ALL || (index >= 0 && index < batch->count) ? index : -1;
}

static void add_to_history(const struct request_batch *batch, int index)
{
    if (!call_is(batch->call, PEEKS))
        call_add_to_history(batch->call, batch->requests[index]);
}

static void end_succeeded_requests(struct request_batch *batch, enum completion_mode mode)
{
    for (int nth = 0, count = ended_count(batch, mode), ended = 0; nth < count; nth++) {
        int index = ended_index(batch, mode, nth);
        if (index < 0 || !batch->requests[index])
            continue;
        if (ended++ == 0)
            add_to_history(batch, index);
        end_succeeded_request(batch, index, nth);
    }
}

/* After an error, only the handles tell which requests are gone, and nothing tells what they carried. */
static void end_failed_requests(struct request_batch *batch)
{
    for (int i = 0, ended = 0; i < batch->count; i++) {
        struct operation *request = batch->requests[i];
        if (!request || !(request->persistent || call_request_handle(batch->call, i) == abi.request_null))
            continue;
        if (ended++ == 0)
            add_to_history(batch, i);
        end_request(batch, request, i, (struct operation_outcome){ .failed = true });
    }
}

static bool has_finished(const struct call *call, int result)
{
    return result == MPI_SUCCEEDED && (!HAS(call, flag) || *(int *)POINTER(call, flag));
}

static bool may_have_ended_any(const struct call *call, enum completion_mode mode, int result)
{
    if (!has_finished(call, result))
        return result != MPI_SUCCEEDED;
    if (mode == ENDS_ONE)
        return *(int *)POINTER(call, index) >= 0;
    return mode == ENDS_ALL || *(int *)POINTER(call, done_count) > 0;
}

static void end_wait(const struct request_batch *batch)
{
    if (batch->has_progress || !call_is(batch->call, POLLS))
        call_stop_waiting(batch->call);
    else
        call_poll_failed(batch->call);
}

static void close_batch(struct request_batch *batch, enum completion_mode mode, int result)
{
    /* A failed poll changes no list, so a rank that polls is never caught in an update. */
    if (batch->claimed > 0 && may_have_ended_any(batch->call, mode, result)) {
        state_begin_update();
        if (LIKELY(result == MPI_SUCCEEDED))
            end_succeeded_requests(batch, mode);
        else
            end_failed_requests(batch);
        unclaim_requests(batch);
        if (batch->has_progress)
            state_count_progress(clock_now());
        end_wait(batch);
        state_end_update();
    } else {
        state_lock();
        unclaim_requests(batch);
        end_wait(batch);
        state_unlock();
        if (!batch->has_unknown_request)
            poll_cache_store(batch->call, batch->claimed > 0, batch->needs_status);
    }
}

void completion_end_wait_all(const struct call *call, struct operation **requests, int result)
{
    struct request_batch batch = { .call = call, .count = call_request_count(call), .requests = requests };
    for (int i = 0; i < batch.count; i++)
        batch.claimed += requests[i] != NULL;
    close_batch(&batch, ENDS_ALL, result);
}

NOINLINE static void close_repeated_poll(const struct call *call, const struct cached_poll *poll,
                                         enum completion_mode mode, int result)
{
    struct operation *requests[MAX_POLLED_REQUESTS];
    struct request_batch batch = { .call = call, .count = poll->count, .requests = requests };
    claim_requests(&batch, poll->handles);
    close_batch(&batch, mode, result);
}

void completion_end_repeated_poll(const struct call *call, int result)
{
    close_repeated_poll(call, poll_cache_last(call), HAS(call, index) ? ENDS_ONE : ENDS_ALL, result);
}

static int cached_poll_again(struct call *call, struct cached_poll *poll, enum completion_mode mode)
{
    if (poll->needs_status && WORD(call, status) == abi.status_ignore)
        WORD(call, status) = (word)poll->statuses;
    bool repeats_failure = call_repeats_failed_poll(call);
    int result = call_forward(call, WAIT_POLL);
    call->starts_poll_loop =
        repeats_failure && poll->has_requests && result == MPI_SUCCEEDED && !has_finished(call, result);
    struct call_copy copy;
    if (UNLIKELY(may_have_ended_any(call, mode, result)) && poll->has_requests)
        close_repeated_poll(call_copy(call, &copy), poll, mode, result);
    else
        call_poll_failed(call);
    return result;
}

static int claim_and_forward(struct call *call, enum completion_mode mode)
{
    struct operation *requests[MAX_POLLED_REQUESTS];
    requests[0] = NULL; /* gcc cannot tell that it goes unread without a count */
    _Alignas(word) char statuses[MAX_POLLED_REQUESTS * MAX_STATUS_BYTES];
    struct request_batch batch = { .call = call, .count = call_request_count(call), .requests = requests };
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
    enum record_wait wait = call_is(call, POLLS) ? WAIT_POLL : mode == ENDS_ALL ? WAIT_ALL : WAIT_ANY;
    struct operation *placeholder = UNLIKELY(batch.has_unknown_request) && wait != WAIT_POLL
                                        ? begin_placeholder(call_copy(call, &copy))
                                        : NULL;
    int result = call_forward(call, wait);
    if (UNLIKELY(placeholder))
        end_placeholder(placeholder);
    close_batch(&batch, mode, result);
    return result;
}

/* This is not inlined, so that the registers go to the cached poll, which programs make by the million. */
__attribute__((flatten)) NOINLINE static int uncached_poll(struct call *call, enum completion_mode mode)
{
    return claim_and_forward(call, mode);
}

static int wait_or_test(struct call *call, enum completion_mode mode)
{
    if (!call_is(call, POLLS))
        return claim_and_forward(call, mode);
    struct call_copy copy;
    struct cached_poll *repeated = poll_cache_find(call);
    return LIKELY(repeated) ? cached_poll_again(call, repeated, mode)
                            : uncached_poll(call_copy(call, &copy), mode);
}

int on_wait_all(struct call *call)
{
    if (call_is(call, CACHEABLE))
        call_cache_add_wait(call);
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
        requests_unclaim(receive);
    state_unlock();
    int result = call_forward(call, WAIT_POLL);
    if (!has_finished(call, result))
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
        if (!request || !request->persistent)
            continue;
        if (request->row.kind == OPERATION_COLLECTIVE)
            request->path = operation_find_path(call);
        operations_begin(request);
    }
    call_add_to_history(call, request_at(call, 0));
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
        if (part->array)
            part->array->needs_status |= part->needs_status;
    }
    call_add_to_history(call, request);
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
        call_add_to_history(call, request);
        /* A freed send has been counted already, but no call will show when a freed receive ends. */
        for (struct operation *part = request; part; part = part->sibling) {
            bool receives = part->row.kind == OPERATION_RECEIVE;
            if (part->active && !(part->row.flags & OPERATION_DONE))
                state_set_flag(receives ? PROCESS_UNLISTED_RECEIVES : PROCESS_UNLISTED_SENDS);
            operation_complete(part, (struct operation_outcome){ .failed = receives });
        }
        requests_remove(request);
        operations_discard(request);
    } else {
        requests_unclaim(request);
    }
    state_end_update();
    return result;
}

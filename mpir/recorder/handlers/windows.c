/* Handles one-sided epochs. A lock is an operation that lasts until its unlock. Post, start, complete and
 * wait match as messages do, so they are recorded in the window's message counts. */
#include "mpir/recorder/contexts.h"
#include "mpir/recorder/handlers/common.h"
#include "mpir/recorder/handlers/handlers.h"
#include "mpir/recorder/message_counts.h"
#include "mpir/recorder/private_heap.h"

enum { TAG_POSTED, TAG_COMPLETED };
enum epoch { LOCKED = 1 << 0, STARTED = 1 << 1, POSTED = 1 << 2 };

static enum epoch epoch_of(const struct operation *operation)
{
    if (operation->row.kind == OPERATION_LOCK)
        return LOCKED;
    return operation->row.tag == TAG_POSTED ? STARTED : POSTED;
}

/* A call that names no target concerns them all. */
static bool concerns(const struct call *call, const struct operation *epoch, unsigned kinds)
{
    return (epoch_of(epoch) & kinds) &&
           (!HAS(call, peer) || epoch->row.peer == RECORD_ANY || epoch->row.peer == INT(call, peer));
}

#define FOR_EACH_EPOCH(epoch, call, win, kinds) \
    for (struct operation * (epoch) = (win) ? (win)->epochs : NULL; (epoch); (epoch) = (epoch)->sibling) \
        if (concerns(call, epoch, kinds))

static struct operation *open_epoch(const struct call *call, struct context *win,
                                    enum record_operation_kind kind, int32_t peer)
{
    struct operation *epoch = win ? operation_new(call, kind, win) : NULL;
    if (epoch) {
        epoch->row.peer = peer;
        epoch->sibling = win->epochs;
        win->epochs = epoch;
        operation_begin(epoch);
    }
    return epoch;
}

static void close_epochs(const struct call *call, struct context *win, unsigned kinds, int result)
{
    for (struct operation **link = win ? &win->epochs : NULL; link && *link;) {
        struct operation *epoch = *link;
        if (!concerns(call, epoch, kinds)) {
            link = &epoch->sibling;
            continue;
        }
        *link = epoch->sibling;
        epoch->sibling = NULL;
        operation_complete(epoch, operations_outcome(NULL, result, NULL));
        operations_discard(epoch);
    }
    state_count_progress(clock_now());
}

/* Ends the current update, forwards the call, and begins another. MPI may wait for an epoch in any call that
 * uses it. */
static int forward_in_epochs(const struct call *call, struct context *win, unsigned kinds)
{
    const struct operation *subject = NULL;
    FOR_EACH_EPOCH (epoch, call, win, kinds) {
        operation_await(epoch, call->thread);
        subject = epoch;
    }
    call_add_to_history(call, subject);
    state_end_update();
    int result = call_forward(call, subject ? WAIT_ALL : WAIT_NONE);
    state_begin_update();
    call_stop_waiting(call);
    return result;
}

int on_lock(struct call *call)
{
    state_begin_update();
    struct context *win = context_of_call(call);
    if (INT(call, peer) < 0)
        return perform(call, NULL);
    struct operation *lock =
        open_epoch(call, win, OPERATION_LOCK, HAS(call, peer) ? INT(call, peer) : RECORD_ANY);
    if (lock && HAS(call, lock_type) && INT(call, lock_type) == abi.lock_exclusive)
        lock->row.flags |= OPERATION_EXCLUSIVE;
    if (lock && (INT(call, assertion) & abi.mode_nocheck))
        lock->row.flags |= OPERATION_DONE;
    int result = forward_in_epochs(call, win, LOCKED);
    if (result != MPI_SUCCEEDED)
        close_epochs(call, win, LOCKED, result);
    else if (lock && lock->row.peer == win->row.local_rank)
        lock->row.flags |= OPERATION_GRANTED; /* a lock on one's own window is never lazy */
    state_end_update();
    return result;
}

int on_unlock(struct call *call)
{
    state_begin_update();
    struct context *win = context_of_call(call);
    int result = forward_in_epochs(call, win, LOCKED);
    close_epochs(call, win, LOCKED, result);
    state_end_update();
    return result;
}

int on_flush(struct call *call)
{
    state_begin_update();
    struct context *win = context_of_call(call);
    int result = forward_in_epochs(call, win, LOCKED);
    FOR_EACH_EPOCH (lock, call, win, LOCKED)
        if (result == MPI_SUCCEEDED && call_is(call, REMOTE) && lock->row.peer >= 0 &&
            (lock->row.flags & OPERATION_USED))
            lock->row.flags |= OPERATION_GRANTED;
    state_count_progress(clock_now());
    state_end_update();
    return result;
}

int on_access(struct call *call)
{
    state_begin_update();
    struct context *win = context_of_call(call);
    FOR_EACH_EPOCH (lock, call, win, LOCKED)
        lock->row.flags |= OPERATION_USED;
    int result = forward_in_epochs(call, win, LOCKED | STARTED);
    if (HAS(call, new_request)) {
        struct operation *request = operation_new(call, OPERATION_OPAQUE, win);
        operation_begin(request);
        perform_attach_request(call, request, result);
    }
    state_end_update();
    return result;
}

static void notify(const struct call *call, struct context *win, int32_t peer, int32_t tag)
{
    struct operation message = {
        .row = { .context = win->serial,
                 .peer = peer,
                 .tag = tag,
                 .call = call->spec->name,
                 .site = call->site },
        .context = win,
    };
    message_counts_add_sends(&message, 1);
}

/* Begins an update, and opens an epoch towards each member of the call's group. */
static struct context *open_group_epochs(const struct call *call, int32_t awaited_tag)
{
    state_begin_update();
    struct context *win = context_of_call(call);
    bool known = win && !(win->row.flags & CONTEXT_FOREIGN);
    state_end_update();
    int count = 0;
    int *ranks = known ? groups_ranks_in_window(HANDLE(call, group), HANDLE(call, win), &count) : NULL;
    state_begin_update();
    if (!ranks)
        context_set_flag(win, CONTEXT_FOREIGN);
    for (int i = 0; ranks && i < count; i++) {
        struct operation *epoch =
            open_epoch(call, win, OPERATION_RECEIVE, ranks[i] < 0 ? RECORD_NONE : ranks[i]);
        if (epoch) {
            epoch->row.tag = awaited_tag;
            epoch->row.flags = awaited_tag == TAG_POSTED ? OPERATION_LAZY : 0;
        }
        if (awaited_tag == TAG_COMPLETED)
            notify(call, win, ranks[i], TAG_POSTED);
    }
    private_heap_free(ranks);
    return win;
}

int on_win_post(struct call *call)
{
    open_group_epochs(call, TAG_COMPLETED);
    return perform(call, NULL);
}

int on_win_start(struct call *call)
{
    struct context *win = open_group_epochs(call, TAG_POSTED);
    int result = forward_in_epochs(call, win, STARTED);
    if (result != MPI_SUCCEEDED)
        close_epochs(call, win, STARTED, result);
    state_end_update();
    return result;
}

int on_win_complete(struct call *call)
{
    state_begin_update();
    struct context *win = context_of_call(call);
    FOR_EACH_EPOCH (epoch, call, win, STARTED)
        notify(call, win, epoch->row.peer, TAG_COMPLETED);
    int result = forward_in_epochs(call, win, STARTED);
    close_epochs(call, win, STARTED, result);
    state_end_update();
    return result;
}

int on_win_wait(struct call *call)
{
    state_begin_update();
    struct context *win = context_of_call(call);
    FOR_EACH_EPOCH (epoch, call, win, POSTED)
        operation_await(epoch, call->thread);
    state_end_update();
    int result = call_forward(call, call_is(call, POLLS) ? WAIT_POLL : WAIT_ALL);
    if (result == MPI_SUCCEEDED && HAS(call, flag) && !*(int *)POINTER(call, flag)) {
        call_poll_failed(call);
        return result;
    }
    state_begin_update();
    close_epochs(call, win, POSTED, result);
    call_stop_waiting(call);
    call_add_to_history(call, NULL);
    state_end_update();
    return result;
}

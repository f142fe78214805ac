#include "mpir/recorder/fastpath/poll_loop.h"

#include "mpir/recorder/fastpath/poll_cache.h"
#include "mpir/recorder/handlers/completion.h"
#include "mpir/recorder/handlers/messages.h"
#include "mpir/recorder/threads.h"

static struct {
    word arguments[CALL_WORDS(NARROW_ARITY)]; /* as MPI gets them */
    word caller_status;
} poll_loop;

void poll_loop_begin(const struct call *call, word status)
{
    /* After a call from a callback, the row no longer describes the poll. */
    if (state_expects_threads() || threads_first.row.wait != WAIT_POLL)
        return;
#pragma GCC unroll 6
    for (int i = 1; i <= call->spec->arity; i++)
        poll_loop.arguments[i] = call->arguments[i];
    poll_loop.caller_status = status;
    threads_first.poll_loop_stack = (uintptr_t)call->frame->callers_stack;
    fence_for_signals();
    threads_first.poll_loop_call = call->entry;
}

static bool has_same_arguments(const struct call *call)
{
#pragma GCC unroll 6
    for (int i = 1; i <= call->spec->arity; i++)
        if (UNLIKELY(call->arguments[i] != (i == call->spec->position[ROLE_status] ? poll_loop.caller_status
                                                                                   : poll_loop.arguments[i])))
            return false;
    return !HAS(call, requests) || LIKELY(poll_cache_has_same_handles(call));
}

NOINLINE static int end_poll_loop(int result)
{
    struct thread_state *thread = &threads_first;
    if (!thread->inside.entry) /* a longjmp within a callback made us abandon the call */
        return result;
    thread->poll_loop_call = NULL;
    thread->row.failed_polls -= thread->row.failed_polls > 0;
    struct call call = { thread->inside.entry->spec, poll_loop.arguments, .site = thread->row.site,
                         .thread = thread };
    if (HAS(&call, requests))
        completion_end_repeated_poll(&call, result);
    else
        messages_end_repeated_probe(&call, result);
    return result;
}

/* The poll is counted beforehand, as a call that is made within it may reset the count. */
static int poll_again(struct call *call)
{
    mpiwhy_thread_row *row = &threads_first.row;
    row->failed_polls++;
    row->call = call->spec->name;
    WORD(call, status) = poll_loop.arguments[call->spec->position[ROLE_status]];
    call->next = atomic_load_explicit(&call->entry->direct, memory_order_relaxed);
    int result = call_next(call);
    row->call = NULL;
    return LIKELY(result == MPI_SUCCEEDED) && LIKELY(!*(int *)POINTER(call, flag)) ? MPI_SUCCEEDED
                                                                                   : end_poll_loop(result);
}

/* Once the call is entered, a signal handler's calls count as nested, and so cannot begin another loop. */
bool poll_loop_continue(struct call *call, int *result_ret)
{
    if (UNLIKELY(threads_first.poll_loop_stack != (uintptr_t)call->frame->callers_stack) ||
        UNLIKELY(!intercept_enter_fast(call)))
        return false;
    bool is_in_loop =
        LIKELY(threads_first.poll_loop_call == call->entry) && LIKELY(threads_first.row.site == call->site) &&
        LIKELY(clock_is_still(threads_first.row.entry_time)) && LIKELY(has_same_arguments(call));
    if (is_in_loop)
        *result_ret = poll_again(call);
    intercept_leave(call);
    return is_in_loop;
}

#include "mpir/recorder/fastpath/poll_loop.h"

#include "mpir/recorder/fastpath/poll_cache.h"
#include "mpir/recorder/handlers/completion.h"
#include "mpir/recorder/handlers/messages.h"
#include "mpir/recorder/threads.h"

static struct {
    word arguments[CALL_WORDS(NARROW_ARITY)]; /* as MPI gets them */
    word programs_status;
} streak;

void streak_begin(const struct call *call, word status)
{
    /* After a call from a callback, the row no longer describes the poll. */
    if (state_expects_threads() || threads_first.row.wait != WAIT_POLL)
        return;
#pragma GCC unroll 6
    for (int i = 1; i <= call->spec->arity; i++)
        streak.arguments[i] = call->arguments[i];
    streak.programs_status = status;
    threads_first.streak_stack = (uintptr_t)call->frame->callers_stack;
    atomic_signal_fence(memory_order_seq_cst);
    threads_first.streak = call->entry;
}

static bool has_same_arguments(const struct call *call)
{
#pragma GCC unroll 6
    for (int i = 1; i <= call->spec->arity; i++)
        if (UNLIKELY(call->arguments[i] !=
                     (i == call->spec->position[ROLE_status] ? streak.programs_status : streak.arguments[i])))
            return false;
    return !HAS(call, requests) || LIKELY(failed_polls_has_same_handles(call));
}

APART static int end_streak(int result)
{
    struct thread *thread = &threads_first;
    if (!thread->inside.entry) /* a jump within a callback made us give the call up */
        return result;
    thread->streak = NULL;
    thread->row.failed_polls -= thread->row.failed_polls > 0;
    struct call call = { thread->inside.entry->spec, streak.arguments, .site = thread->row.site,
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
    WORD(call, status) = streak.arguments[call->spec->position[ROLE_status]];
    call->next = atomic_load_explicit(&call->entry->direct, memory_order_relaxed);
    int result = call_next(call);
    row->call = NULL;
    return LIKELY(result == MPI_SUCCEEDED) && LIKELY(!*(int *)POINTER(call, flag)) ? MPI_SUCCEEDED
                                                                                   : end_streak(result);
}

/* Once the call is entered, the calls of a signal handler count as nested, and begin no streak. */
bool streak_continue(struct call *call, int *result_ret)
{
    if (UNLIKELY(threads_first.streak_stack != (uintptr_t)call->frame->callers_stack) ||
        UNLIKELY(!intercept_enter_shortcut(call)))
        return false;
    bool belongs =
        LIKELY(threads_first.streak == call->entry) && LIKELY(threads_first.row.site == call->site) &&
        LIKELY(clock_still_reads(threads_first.row.entry_time)) && LIKELY(has_same_arguments(call));
    if (belongs)
        *result_ret = poll_again(call);
    intercept_leave_plain(call);
    return belongs;
}

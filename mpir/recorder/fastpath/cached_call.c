#include "mpir/recorder/fastpath/cached_call.h"

#include "mpir/recorder/fastpath/call_cache.h"
#include "mpir/recorder/fastpath/journal.h"
#include "mpir/recorder/handlers/common.h"
#include "mpir/recorder/handlers/completion.h"
#include "mpir/recorder/intercept.h"
#include "mpir/recorder/threads.h"
#include "mpir/recorder/timing.h"

#include <string.h>

/* For a call that failed, or within which a callback or a new thread has called MPI. It takes only the
 * arguments that must outlast the call. Were it RARE, gcc would take all that follows the call for rare. */
APART static int end_in_tables(const struct journal_entry *entry, word handles, word count, int result)
{
    word arguments[CALL_WORDS(MAX_ARITY)] = { 0 };
    struct call *call = &(struct call){ threads_first.inside.entry->spec, arguments,
                                        .site = threads_first.row.site, .thread = &threads_first };
    WORD(call, status) = abi.status_ignore;
    WORD(call, new_request) = WORD(call, requests) = handles;
    WORD(call, count) = count;
    arguments[0] = 0; /* where the roles that it lacks have gone */
    journal_catch_up();
    if (HAS(call, new_request)) {
        perform_end_with_request(call, entry->operation, result);
    } else if (HAS(call, comm)) {
        perform_end(call, entry->operation, (struct outcome){ .failed = result != MPI_SUCCEEDED });
    } else {
        struct operation *requests[JOURNAL_ENTRIES];
        journal_list_awaited(entry, call_request_count(call), requests);
        completion_end_wait_all(call, requests, result);
    }
    return result;
}

_Static_assert(offsetof(mpiwhy_thread_row, site) - offsetof(mpiwhy_thread_row, call) == sizeof(char *) &&
                   offsetof(mpiwhy_operation_row, site) - offsetof(mpiwhy_operation_row, call) ==
                       sizeof(char *),
               "they are copied as one");

static void show_repeat(const struct call *call, const struct habit *habit)
{
    mpiwhy_thread_row *row = &threads_first.row;
    timing_count(&threads_first, habit->model.timed_site, habit->timed_count);
    row->wait = HAS(call, new_request) ? WAIT_NONE : WAIT_ALL;
    atomic_signal_fence(memory_order_seq_cst);
    memcpy((char *)row + offsetof(mpiwhy_thread_row, call),
           (const char *)&habit->model.row + offsetof(mpiwhy_operation_row, call),
           sizeof row->call + sizeof row->site);
}

static int end_repeat(const struct call *call, struct journal_entry *entry, int result)
{
    /* A jump within a callback made us give the call up, and its entry may be another's by now. */
    if (UNLIKELY(!threads_first.inside.entry))
        return result;
    if (UNLIKELY(result != MPI_SUCCEEDED) || UNLIKELY(!threads_first.journal_keeper))
        return end_in_tables(entry, WORD(call, new_request) | WORD(call, requests),
                             HAS(call, requests) ? WORD(call, count) : 0, result);
    journal_return(call, entry);
    return MPI_SUCCEEDED;
}

static bool repeat_as_keeper(struct call *call, bool may_tick, int *result_ret)
{
    struct habit *habit = LIKELY(threads_first.journal_keeper) ? habits_find(call) : NULL;
    if (UNLIKELY(!habit))
        return false;
    if (!clock_still_reads(threads_first.mark)) {
        if (!may_tick)
            return false;
        timing_end_gap(&threads_first, habit->model.timed_site);
    }
    struct journal_entry *entry = HAS(call, comm) ? journal_begin_message(call, &habit->model)
                                                  : journal_begin_wait(call, &habit->model);
    if (UNLIKELY(!entry))
        return false;
    show_repeat(call, habit);
    call->next = atomic_load_explicit(&call->entry->direct, memory_order_relaxed);
    *result_ret = end_repeat(call, entry, call_forward_shown(call));
    return true;
}

bool repeat_by_shortcut(struct call *call, int *result_ret)
{
    if (UNLIKELY(threads_first.journal_keeper != threads_self()) || UNLIKELY(!intercept_enter_shortcut(call)))
        return false;
    threads_first.row.serial++;
    bool is_made = repeat_as_keeper(call, false, result_ret);
    intercept_leave_plain(call);
    return is_made;
}

bool repeat(struct call *call, int *result_ret)
{
    if (state_expects_threads())
        return false;
    call->thread = &threads_first;
    threads_first.journal_keeper = threads_self();
    atomic_signal_fence(memory_order_seq_cst);
    if (!state_expects_threads()) /* one may have come meanwhile, and found nothing to close */
        return repeat_as_keeper(call, true, result_ret);
    threads_first.journal_keeper = 0;
    return false;
}

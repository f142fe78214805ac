#include "mpir/recorder/fastpath/send_recv_wait.h"

#include "mpir/recorder/fastpath/call_cache.h"
#include "mpir/recorder/fastpath/journal.h"
#include "mpir/recorder/handlers/common.h"
#include "mpir/recorder/handlers/completion.h"
#include "mpir/recorder/intercept.h"
#include "mpir/recorder/threads.h"
#include "mpir/recorder/timing.h"

#include <string.h>

/* Ends a call that failed, or during which a callback or a new thread has flushed the journal. It takes only
 * the arguments that must outlast the call. If it were COLD, gcc would treat all the code after the MPI call
 * as cold. */
NOINLINE static int end_in_tables(const struct journal_entry *entry, word handles, word count, int result)
{
    word arguments[CALL_WORDS(MAX_ARITY)] = { 0 };
    struct call *call = &(struct call){ threads_first.inside.entry->spec, arguments,
                                        .site = threads_first.row.site, .thread = &threads_first };
    WORD(call, status) = abi.status_ignore;
    WORD(call, new_request) = WORD(call, requests) = handles;
    WORD(call, count) = count;
    arguments[0] = 0; /* the roles that the call lacks were stored here */
    journal_flush();
    if (HAS(call, new_request)) {
        perform_end_with_request(call, entry->operation, result);
    } else if (HAS(call, comm)) {
        perform_end(call, entry->operation, (struct operation_outcome){ .failed = result != MPI_SUCCEEDED });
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

static void publish_cached_call(const struct call *call, const struct cached_call *cached)
{
    mpiwhy_thread_row *row = &threads_first.row;
    timing_count(&threads_first, cached->timed_site, cached->timed_count);
    loops_count(&threads_first, cached->timed_site);
    row->wait = HAS(call, new_request) ? WAIT_NONE : WAIT_ALL;
    fence_for_readers();
    memcpy((char *)row + offsetof(mpiwhy_thread_row, call),
           (const char *)&cached->model.row + offsetof(mpiwhy_operation_row, call),
           sizeof row->call + sizeof row->site);
}

static int end_cached_call(const struct call *call, struct journal_entry *entry, int result)
{
    /* A longjmp within a callback made us abandon the call, and its entry may have been reused. */
    if (UNLIKELY(!threads_first.inside.entry))
        return result;
    if (UNLIKELY(result != MPI_SUCCEEDED) || UNLIKELY(!threads_first.journal_owner))
        return end_in_tables(entry, WORD(call, new_request) | WORD(call, requests),
                             HAS(call, requests) ? WORD(call, count) : 0, result);
    journal_return(call, entry);
    return MPI_SUCCEEDED;
}

static bool try_as_owner(struct call *call, bool may_tick, int *result_ret)
{
    struct cached_call *cached = LIKELY(threads_first.journal_owner) ? call_cache_find(call) : NULL;
    if (UNLIKELY(!cached))
        return false;
    if (!clock_is_still(threads_first.mark)) {
        if (!may_tick)
            return false;
        timing_end_compute(&threads_first, cached->timed_site);
    }
    struct journal_entry *entry = HAS(call, comm) ? journal_begin_message(call, &cached->model)
                                                  : journal_begin_wait(call, &cached->model);
    if (UNLIKELY(!entry))
        return false;
    publish_cached_call(call, cached);
    call->next = atomic_load_explicit(&call->entry->direct, memory_order_relaxed);
    *result_ret = end_cached_call(call, entry, call_forward_published(call));
    return true;
}

bool cached_call_try_fast(struct call *call, int *result_ret)
{
    if (UNLIKELY(threads_first.journal_owner != threads_self()) || UNLIKELY(!intercept_enter_fast(call)))
        return false;
    threads_first.row.serial++;
    bool is_made = try_as_owner(call, false, result_ret);
    intercept_leave(call);
    return is_made;
}

bool cached_call_try(struct call *call, int *result_ret)
{
    if (state_expects_threads())
        return false;
    call->thread = &threads_first;
    threads_first.journal_owner = threads_self();
    atomic_signal_fence(memory_order_seq_cst);
    if (!state_expects_threads()) /* a thread may have come meanwhile, and found no owner to clear */
        return try_as_owner(call, true, result_ret);
    threads_first.journal_owner = 0;
    return false;
}

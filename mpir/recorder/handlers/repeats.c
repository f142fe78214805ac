#include "mpir/recorder/handlers/repeats.h"

#include "mpir/recorder/habits.h"
#include "mpir/recorder/handlers/completion.h"
#include "mpir/recorder/handlers/perform.h"
#include "mpir/recorder/journal.h"

/* For a call that failed, or within which a callback or a new thread has called MPI. Were it RARE,
 * gcc would take all that follows the call for rare. */
APART static void end_in_tables(struct call *call, const struct journal_entry *entry, int result)
{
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
}

static struct journal_entry *begin_repeat(struct call *call)
{
    struct operation *habit = UNLIKELY(state_expects_threads()) ? NULL : habits_find(call);
    if (UNLIKELY(!habit))
        return NULL;
    call->timed_site = &habit->timed_site;
    return HAS(call, comm) ? journal_begin_message(call, habit) : journal_begin_wait(call, habit);
}

bool repeat(struct call *call, int *result_ret)
{
    struct journal_entry *entry = begin_repeat(call);
    if (UNLIKELY(!entry))
        return false;
    *result_ret = call_forward(call, HAS(call, new_request) ? WAIT_NONE : WAIT_ALL);
    /* A jump within a callback made us give the call up, and its entry may be another's by now. */
    if (UNLIKELY(!call->thread->inside.spec))
        return true;
    if (UNLIKELY(*result_ret != MPI_SUCCEEDED) || UNLIKELY(state_expects_threads()) ||
        UNLIKELY(!journal_return(call, entry))) {
        /* Only these arguments are looked at from here on, so the others need not outlast the call. */
        word arguments[CALL_WORDS(MAX_ARITY)] = { 0 };
        struct call rest = { call->spec, arguments, .site = call->site, .thread = call->thread };
        WORD(&rest, status) = HAS(call, status) ? abi.status_ignore : 0;
        WORD(&rest, new_request) = WORD(call, new_request);
        WORD(&rest, requests) = WORD(call, requests);
        WORD(&rest, count) = HAS(call, requests) ? WORD(call, count) : 0;
        end_in_tables(&rest, entry, *result_ret);
    }
    return true;
}

#include "mpir/recorder/fastpath/journal.h"

#include "mpir/recorder/intercept.h"
#include "mpir/recorder/message_counts.h"
#include "mpir/recorder/operations.h"
#include "mpir/recorder/requests.h"

#include <string.h>

/* A flush costs least when nothing is pending, and delays nobody while a message is on its way. These are the
 * least lengths at which we flush then. */
enum { ENTRIES_AFTER_SEND = 2, ENTRIES_AFTER_WAIT = JOURNAL_ENTRIES / 4 };

/* A search that takes more steps than this is slower than the table of requests. */
enum { STEPS_PER_REQUEST = 8, EXTRA_STEPS = 32 };

static _Alignas(CACHE_LINE_BYTES) mpiwhy_journal_entry journal_entries[JOURNAL_ENTRIES];
mpiwhy_journal journal_state = { .entries = journal_entries };
static struct journal *const journal = &journal_state;
static uint32_t unawaited_count;
static uint32_t first_unawaited; /* no entry before this index is unawaited */

static void begin_entry(struct journal_entry *entry, uint32_t number, struct operation *model, bool blocks)
{
    entry->habit = model;
    entry->waiter = blocks ? number : 0;
    fence_for_readers();
    journal->begun = number;
}

struct journal_entry *journal_begin_message(const struct call *call, struct operation *model)
{
    if (UNLIKELY(journal->begun == JOURNAL_ENTRIES))
        return NULL;
    struct journal_entry *entry = &journal_entries[journal->begun];
    OPTIMIZER_BARRIER(entry);
    bool sends = HAS(call, peer);
    entry->tag = sends ? INT(call, tag) : INT(call, recv_tag);
    entry->count = sends ? INT(call, count) : INT(call, recv_count);
    entry->buffer = sends ? WORD(call, buffer) : WORD(call, recv_buffer);
    begin_entry(entry, journal->begun + 1, model, !HAS(call, new_request));
    return entry;
}

static bool mark_if_matches(struct journal_entry *entry, word handle, uint32_t waiter, uint32_t position)
{
    if (UNLIKELY(entry->waiter) || UNLIKELY(entry->request != handle))
        return false;
    entry->waiter = waiter;
    entry->position = position;
    return true;
}

/* Marks the remaining requests as awaited, starting each search at the last match. Returns the entry of the
 * first request, or NULL. */
NOINLINE static struct journal_entry *mark_in_any_order(const void *handles, int marked, int count)
{
    struct journal_entry *start = &journal_entries[first_unawaited], *end = &journal_entries[journal->begun];
    struct journal_entry *entry = start + marked, *first = marked ? start : NULL;
    int steps_left = STEPS_PER_REQUEST * count + EXTRA_STEPS;
    for (int i = marked; i < count; i++) {
        word handle = abi_handle_at(handles, i);
        if (handle == abi.request_null)
            continue;
        while (entry == end || !mark_if_matches(entry, handle, journal->begun + 1, i)) {
            if (--steps_left < 0) {
                journal_flush(); /* before another entry gets the number that the marks name */
                return NULL;
            }
            entry = entry == end ? start : entry + 1;
        }
        first = first ? first : entry;
        entry++;
        marked++;
    }
    unawaited_count -= marked;
    return first;
}

/* Marks the entries from `start` on while they match the handles one for one, and returns how many did. */
static size_t mark_in_order(struct journal_entry *start, const void *handles, size_t count,
                            size_t handle_bytes)
{
    uint32_t waiter = journal->begun + 1;
    size_t i = 0;
    while (i < count && mark_if_matches(&start[i],
                                        handle_bytes == sizeof(uint32_t) ? ((const uint32_t *)handles)[i]
                                                                         : ((const word *)handles)[i],
                                        waiter, i))
        i++;
    return i;
}

/* Programs mostly wait in the order of posting. */
static struct journal_entry *mark_requests(const void *handles, uint32_t count)
{
    while (first_unawaited < journal->begun && UNLIKELY(journal_entries[first_unawaited].waiter))
        first_unawaited++;
    struct journal_entry *start = &journal_entries[first_unawaited];
    uint32_t listed = journal->begun - first_unawaited, most = count < listed ? count : listed;
    size_t marked = abi.handle_bytes == sizeof(uint32_t)
                        ? mark_in_order(start, handles, most, sizeof(uint32_t))
                        : mark_in_order(start, handles, most, sizeof(word));
    if (UNLIKELY(marked < count))
        return mark_in_any_order(handles, (int)marked, (int)count);
    first_unawaited += count;
    unawaited_count -= count;
    return start;
}

struct journal_entry *journal_begin_wait(const struct call *call, struct operation *model)
{
    int count = call_request_count(call);
    if (UNLIKELY(journal->begun == JOURNAL_ENTRIES) || UNLIKELY(!unawaited_count) || UNLIKELY(count == 0) ||
        UNLIKELY(count > JOURNAL_ENTRIES))
        return NULL;
    const struct journal_entry *first = mark_requests(POINTER(call, requests), count);
    if (UNLIKELY(!first))
        return NULL;
    struct journal_entry *wait = &journal_entries[journal->begun];
    wait->position = first - journal_entries + 1;
    begin_entry(wait, journal->begun + 1, model, true);
    return wait;
}

NOINLINE static void flush_entries(void)
{
    state_begin_update();
    journal_flush_in_update();
    state_end_update();
}

void journal_return(const struct call *call, struct journal_entry *entry)
{
    uint32_t number = journal->begun;
    if (HAS(call, new_request)) {
        entry->request = abi_handle_at(POINTER(call, new_request), 0);
        unawaited_count++;
    } else {
        call_count_progress(call);
    }
    fence_for_readers();
    journal->returned = number;
    uint32_t enough = HAS(call, peer) ? ENTRIES_AFTER_SEND : ENTRIES_AFTER_WAIT;
    if (!HAS(call, new_request) && !HAS(call, source) && UNLIKELY(number >= enough) && !unawaited_count)
        flush_entries();
}

bool journal_is_busy(const struct thread_state *thread)
{
    const struct exported_call *entry = __atomic_load_n(&thread->inside.entry, __ATOMIC_ACQUIRE);
    return entry && (entry->spec->traits & CACHEABLE) &&
           !__atomic_load_n(&thread->row.call, __ATOMIC_ACQUIRE);
}

void journal_list_awaited(const struct journal_entry *wait, int count, struct operation **requests_ret)
{
    for (int i = 0; i < count; i++)
        requests_ret[i] = NULL;
    for (const struct journal_entry *entry = journal_entries; entry < wait; entry++)
        if (entry->waiter == wait->waiter)
            requests_ret[entry->position] = entry->operation;
}

static void add_entry_to_history(const struct journal_entry *entry, const struct journal_entry *subject,
                                 uint32_t times)
{
    const mpiwhy_operation_row *row = &entry->habit->row, *message = &subject->habit->row;
    state_add_past_call(&(struct record_past_call){ message->context, message->kind, message->peer,
                                                    subject->tag, times, row->call, .site = row->site });
}

/* Makes the cached call's model describe the entry's message, and returns it. */
static struct operation *model_of(const struct journal_entry *entry)
{
    struct operation *model = entry->habit;
    journal_describe(entry, model->type_bytes, model->type_flags, &model->row);
    return model;
}

static bool is_same_message(const struct journal_entry *entry, const struct journal_entry *other)
{
    return memcmp(entry, other, offsetof(struct journal_entry, position)) == 0;
}

/* Counts a finished message and the equal ones that follow it, and returns how many there were. */
static uint32_t flush_finished(const struct journal_entry *entry)
{
    const struct journal_entry *next = entry + 1, *waiter = &journal_entries[entry->waiter - 1];
    while (next < waiter && is_same_message(next, entry))
        next++;
    uint32_t times = next - entry;
    struct operation *model = model_of(entry);
    if (model->row.kind == OPERATION_SEND)
        message_counts_add_sends(model, times);
    else if (model->receives)
        message_counts_add_receives(model->context, model->row.peer, entry->tag, times);
    add_entry_to_history(entry, entry, times);
    return times;
}

/* Adds a pending message to the tables, in the state in which the handlers would have left it. */
static void flush_pending(struct journal_entry *entry, bool has_returned)
{
    struct operation *message = entry->operation = operation_like(model_of(entry));
    if (!message)
        return;
    operation_begin(message);
    if (has_returned) {
        message->row.flags |= journal_flags(journal, entry);
        add_entry_to_history(entry, entry, 1);
    }
    bool is_awaited = journal_is_awaited(journal, entry);
    if (is_awaited)
        operation_await(message, recorder_state.threads);
    if (has_returned && !(is_awaited ? requests_add_claimed : requests_add)(message, entry->request)) {
        state_set_flag(PROCESS_LOST_TRACK);
        operations_finish(message, (struct operation_outcome){ .failed = true });
        entry->operation = NULL;
    }
}

__attribute__((flatten)) NOINLINE void journal_flush_in_update(void)
{
    for (uint32_t index = 0; index < journal->begun;) {
        struct journal_entry *entry = &journal_entries[index];
        if (entry->habit->row.kind == OPERATION_OPAQUE) {
            if (index++ < journal->returned)
                add_entry_to_history(entry, &journal_entries[entry->position - 1], 1);
        } else if (journal_has_ended(journal, entry)) {
            index += flush_finished(entry);
        } else {
            flush_pending(entry, index++ < journal->returned);
        }
    }
    journal->begun = journal->returned = unawaited_count = first_unawaited = 0;
}

void journal_flush(void)
{
    if (UNLIKELY(journal->begun))
        flush_entries();
}

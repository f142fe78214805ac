#include "mpir/recorder/journal.h"

#include "mpir/recorder/ledger.h"
#include "mpir/recorder/operations.h"
#include "mpir/recorder/requests.h"

/* Catching up costs least when nothing is pending, and delays nobody while a message is on its way. */
enum { ENTRIES_AFTER_SEND = 8, ENTRIES_AFTER_WAIT = JOURNAL_ENTRIES / 4 };

/* Past this many steps for each, the table of requests finds them sooner. */
enum { STEPS_PER_REQUEST = 8, SPARE_STEPS = 32 };

static mpiwhy_journal_entry journal_entries[JOURNAL_ENTRIES];
mpiwhy_journal journal_state = { .entries = journal_entries };
static struct journal *const journal = &journal_state;
static uint32_t unawaited_count;
static uint32_t first_unawaited; /* an index; none comes before it */

static void begin_entry(struct journal_entry *entry, uint32_t number, struct operation *habit, bool blocks)
{
    entry->habit = habit;
    entry->waiter = blocks ? number : 0;
    atomic_signal_fence(memory_order_seq_cst);
    journal->begun = number;
}

struct journal_entry *journal_begin_message(const struct call *call, struct operation *habit)
{
    if (UNLIKELY(journal->begun == JOURNAL_ENTRIES))
        return NULL;
    struct journal_entry *entry = &journal_entries[journal->begun];
    bool sends = HAS(call, peer);
    entry->tag = sends ? INT(call, tag) : INT(call, recv_tag);
    entry->count = sends ? INT(call, count) : INT(call, recv_count);
    entry->buffer = sends ? WORD(call, buffer) : WORD(call, recv_buffer);
    entry->request = 0;
    begin_entry(entry, journal->begun + 1, habit, !HAS(call, new_request));
    return entry;
}

/* Programs mostly wait in the order of posting, so each search goes on from the last find. A failure leaves
 * marks that name no entry, and so mean nothing. */
static struct journal_entry *mark_requests(const struct call *call, uint32_t waiter)
{
    struct journal_entry *end = &journal_entries[journal->begun], *start = &journal_entries[first_unawaited];
    while (start < end && UNLIKELY(start->waiter))
        start++;
    first_unawaited = start - journal_entries;
    int count = call_request_count(call), null_count = 0,
        steps_left = STEPS_PER_REQUEST * count + SPARE_STEPS;
    struct journal_entry *entry = start, *first = NULL;
    for (int i = 0; i < count; i++) {
        word handle = call_request_handle(call, i);
        if (UNLIKELY(handle == abi.request_null)) {
            null_count++;
            continue;
        }
        while (UNLIKELY(entry == end) || UNLIKELY(entry->request != handle) || UNLIKELY(entry->waiter)) {
            if (--steps_left < 0)
                return NULL;
            entry = entry == end ? start : entry + 1;
        }
        first = first ? first : entry;
        entry->waiter = waiter;
        entry++->position = i;
    }
    unawaited_count -= count - null_count;
    return first;
}

struct journal_entry *journal_begin_wait(const struct call *call, struct operation *habit)
{
    if (UNLIKELY(journal->begun == JOURNAL_ENTRIES) || UNLIKELY(!unawaited_count) ||
        UNLIKELY(call_request_count(call) > JOURNAL_ENTRIES))
        return NULL;
    const struct journal_entry *first = mark_requests(call, journal->begun + 1);
    if (UNLIKELY(!first))
        return NULL;
    struct journal_entry *wait = &journal_entries[journal->begun];
    wait->position = first - journal_entries + 1;
    begin_entry(wait, journal->begun + 1, habit, true);
    return wait;
}

APART static void empty_in_update(void)
{
    state_begin_update();
    journal_empty();
    state_end_update();
}

bool journal_return(const struct call *call, struct journal_entry *entry)
{
    uint32_t number = journal->begun;
    if (UNLIKELY(number == 0))
        return false;
    if (HAS(call, new_request)) {
        entry->request = abi_handle_at(POINTER(call, new_request), 0);
        unawaited_count++;
    } else {
        call_count_progress(call);
    }
    atomic_signal_fence(memory_order_seq_cst);
    journal->returned = number;
    uint32_t enough = HAS(call, peer) ? ENTRIES_AFTER_SEND : ENTRIES_AFTER_WAIT;
    if (!HAS(call, new_request) && !HAS(call, source) && UNLIKELY(number >= enough) && !unawaited_count)
        empty_in_update();
    return true;
}

bool journal_is_busy(const struct thread *thread)
{
    const struct call_spec *spec = __atomic_load_n(&thread->inside.spec, __ATOMIC_ACQUIRE);
    return spec && (spec->traits & REPEATS) && !__atomic_load_n(&thread->row.call, __ATOMIC_ACQUIRE);
}

void journal_list_awaited(const struct journal_entry *wait, int count, struct operation **requests_ret)
{
    for (int i = 0; i < count; i++)
        requests_ret[i] = NULL;
    for (const struct journal_entry *entry = journal_entries; entry < wait; entry++)
        if (entry->waiter == wait->waiter)
            requests_ret[entry->position] = entry->operation;
}

static void remember_entry(const struct journal_entry *entry, const struct journal_entry *subject,
                           uint32_t times)
{
    const mpiwhy_operation_row *row = &entry->habit->row, *message = &subject->habit->row;
    state_add_past_call(&(struct record_past_call){ message->context, message->kind, message->peer,
                                                    subject->tag, times, row->call, row->site });
}

/* Makes the habit describe the entry's message. */
static struct operation *model_of(const struct journal_entry *entry)
{
    struct operation *habit = entry->habit;
    if (habit->row.tag != entry->tag || habit->arguments.count != entry->count)
        habit->place.edition = 0;
    habit->arguments.tag = entry->tag;
    habit->arguments.count = entry->count;
    journal_describe(entry, habit->type_bytes, habit->type_flags, &habit->row);
    return habit;
}

static bool is_like(const struct journal_entry *entry, const struct journal_entry *other)
{
    return entry->habit == other->habit && entry->tag == other->tag && entry->count == other->count &&
           entry->waiter == other->waiter;
}

/* Takes in the like messages that follow too, and gives how many there were in all. */
static uint32_t enter_ended(const struct journal_entry *entry)
{
    const struct journal_entry *next = entry + 1, *waiter = &journal_entries[entry->waiter - 1];
    while (next < waiter && is_like(next, entry))
        next++;
    uint32_t times = next - entry;
    struct operation *model = model_of(entry);
    if (model->row.kind == OPERATION_SEND)
        ledger_add_sends(model, times);
    else if (model->receives)
        ledger_add_receives(model, times);
    remember_entry(entry, entry, times);
    return times;
}

/* Leaves it as the general handlers would have by now. */
static void enter_pending(struct journal_entry *entry, bool has_returned)
{
    struct operation *message = entry->operation = operation_like(model_of(entry));
    if (!message)
        return;
    operation_begin(message);
    message->row.flags |= journal_flags(journal, entry);
    if (has_returned)
        remember_entry(entry, entry, 1);
    if (journal_is_awaited(journal, entry)) {
        message->request = entry->request;
        operation_await(message, recorder_state.threads);
    } else if (has_returned && !requests_add(message, entry->request)) {
        state_set_flag(PROCESS_LOST_TRACK);
        operations_finish(message, (struct outcome){ .failed = true });
    }
}

__attribute__((flatten)) APART void journal_empty(void)
{
    for (uint32_t index = 0; index < journal->begun;) {
        struct journal_entry *entry = &journal_entries[index];
        if (entry->habit->row.kind == OPERATION_OPAQUE) {
            if (index++ < journal->returned)
                remember_entry(entry, &journal_entries[entry->position - 1], 1);
        } else if (journal_has_ended(journal, entry)) {
            index += enter_ended(entry);
        } else {
            enter_pending(entry, index++ < journal->returned);
        }
    }
    journal->begun = journal->returned = unawaited_count = first_unawaited = 0;
}

void journal_catch_up(void)
{
    if (UNLIKELY(journal->begun))
        empty_in_update();
}

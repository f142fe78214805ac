#include "mpir/recorder/call.h"

#include "mpir/recorder/errors.h"
#include "mpir/recorder/intercept.h"
#include "mpir/recorder/stack_switch_stub.h"
#include "mpir/recorder/timing.h"

typedef int wide_function(word, word, word, word, word, word, word, word, word, word, word, word, word);

struct call *call_copy(const struct call *call, struct call_copy *room)
{
    room->call = (struct call){ call->spec,   room->arguments, call->next,  call->site,
                                call->thread, call->entry,     call->frame, .is_nested = call->is_nested };
#pragma GCC unroll 14
    for (int i = 0; i < CALL_WORDS(call->spec->arity); i++)
        room->arguments[i] = call->arguments[i];
    return &room->call;
}

/* Calls MPI when the recorder is on the program's stack. A function ignores surplus arguments. */
COLD static int call_in_place(const struct call *call)
{
    word a[CALL_WORDS(MAX_ARITY)] = { 0 };
    for (int i = 1; i <= call->spec->arity; i++)
        a[i] = call->arguments[i];
    return ((wide_function *)call->next)(a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10], a[11],
                                         a[12], a[13]);
}

int call_next_unrecorded(const struct call *call)
{
    struct entry_frame *frame = call->frame;
    struct call_copy copy;
    if (UNLIKELY(frame->in_place))
        return call_in_place(call_copy(call, &copy));
    /* The arguments on the stack are where MPI looks for them, but a handler may have replaced one. */
    const word *a = call->arguments;
    word *slots = frame->callers_stack, originals[MAX_ARITY - NARROW_ARITY];
    int slot_count = call->spec->arity - NARROW_ARITY;
    for (int i = 0; i < slot_count; i++) {
        originals[i] = slots[i];
        slots[i] = a[NARROW_ARITY + 1 + i];
    }
    int result = entry_point_forward(a[1], a[2], a[3], a[4], a[5], a[6], frame, call->next);
    /* A fast path does not search for %rbx, but uses the places that earlier calls have found. */
    uint32_t places = call->is_fast_path ? call->entry->rbx_places : entry_point_find_rbx(frame);
    if (!call->is_fast_path && call_is(call, COMMON) && UNLIKELY(places & ~call->entry->rbx_places))
        call->entry->rbx_places |= places;
    entry_point_put_back_rbx(frame, places);
    for (int i = 0; i < slot_count; i++)
        slots[i] = originals[i];
    return result;
}

/* A fast path's site is the return address, which costs no register while MPI runs. */
int call_next(const struct call *call)
{
    int result = call_next_unrecorded(call);
    if (LIKELY(result == MPI_SUCCEEDED))
        return MPI_SUCCEEDED;
    bool has_statuses = HAS(call, requests) && HAS(call, count);
    const int *done_count = POINTER(call, done_count);
    return errors_note_failed_call(
        result, call->spec->name, call->is_fast_path ? (uint64_t)call->frame->return_address : call->site,
        has_statuses ? WORD(call, status) : 0, has_statuses ? INT(call, count) : 0, done_count);
}

/* Readers ignore the other fields while `call` is NULL, so it is set last. */
static void publish(mpiwhy_thread_row *row, const char *name, uint64_t site, int32_t wait, uint64_t now)
{
    fence_for_readers();
    row->site = site;
    row->wait = wait;
    row->entry_time = now;
    fence_for_readers();
    row->call = name;
}

/* The row still describes the previous poll, and the statistics count a run of failed polls as one wait. */
static int poll_in_same_tick(const struct call *call)
{
    mpiwhy_thread_row *row = &call->thread->row;
    row->wait = WAIT_POLL;
    fence_for_readers();
    row->call = call->spec->name;
    int result = call_next(call);
    row->call = NULL;
    return result;
}

/* Once a callback has called MPI, the record no longer says what the outer call waits for. */
static int forward_from_callback(const struct call *call, enum record_wait wait)
{
    mpiwhy_thread_row *row = &call->thread->row;
    const char *outer_call = row->call;
    uint64_t outer_site = row->site;
    row->call = NULL;
    publish(row, call->spec->name, call->site, wait, clock_now());
    int result = call_next(call);
    row->call = NULL;
    publish(row, outer_call, outer_site, WAIT_NONE, clock_now());
    fence_for_readers();
    return result;
}

/* Returns `result`, so that the caller need not keep it in a register across this call. */
COLD static int leave_after_tick(struct thread_state *thread, int result)
{
    timing_end_call(thread);
    OPTIMIZER_BARRIER(result);
    return result;
}

int call_forward_published(const struct call *call)
{
    int result = call_next(call);
    if (!clock_is_still(call->thread->mark))
        result = leave_after_tick(call->thread, result);
    call->thread->row.call = NULL;
    fence_for_readers();
    return result;
}

bool call_repeats_failed_poll(const struct call *call)
{
    return LIKELY(call->thread->row.site == call->site) && LIKELY(call->thread->row.failed_polls > 0);
}

int call_forward(const struct call *call, enum record_wait wait)
{
    struct thread_state *thread = call->thread;
    mpiwhy_thread_row *row = &thread->row;
    if (call->is_nested && row->call)
        return forward_from_callback(call, wait);
    if (wait == WAIT_POLL && call_repeats_failed_poll(call) &&
        (clock_is_still(row->entry_time) || clock_read() == row->entry_time))
        return poll_in_same_tick(call);
    timing_enter(thread, timing_site_of(call->spec->name, call->site));
    publish(row, call->spec->name, call->site, wait, thread->mark);
    return call_forward_published(call);
}

void call_count_progress(const struct call *call)
{
    state_count_progress(call->is_nested ? clock_now() : call->thread->mark);
}

void call_poll_failed(const struct call *call)
{
    mpiwhy_thread_row *row = &call->thread->row;
    row->poll_call = call->spec->name;
    row->poll_site = call->site;
    row->last_poll_time = row->entry_time;
    if (row->failed_polls == 0)
        row->first_poll_time = row->entry_time;
    fence_for_readers();
    row->failed_polls++;
}

void call_stop_waiting(const struct call *call)
{
    call->thread->row.serial++;
    call->thread->row.failed_polls = 0;
}

void call_add_to_history(const struct call *call, const struct operation *subject)
{
    struct record_past_call past = {
        .kind = OPERATION_OPAQUE,
        .peer = RECORD_NONE,
        .tag = RECORD_NONE,
        .repeats = 1,
        .call = call->spec->name,
        .site = call->site,
    };
    if (subject) {
        past.context = subject->row.context;
        past.kind = subject->row.kind;
        past.peer = subject->row.peer;
        past.tag = subject->row.tag;
    }
    if (subject && subject->sibling && HAS(call, peer) && HAS(call, source)) {
        past.also_sends = 1;
        past.send_peer = subject->sibling->row.peer;
        past.send_tag = subject->sibling->row.tag;
    }
    /* A wait for a collective is another call than the one whose path is known. */
    if (subject && subject->row.kind == OPERATION_COLLECTIVE && subject->row.call == past.call) {
        past.step = subject->row.sequence;
        state_note_past_path(subject->path);
    }
    state_add_past_call(&past);
}

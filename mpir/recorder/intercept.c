#include "mpir/recorder/intercept.h"

#include "mpir/recorder/fastpath/journal.h"
#include "mpir/recorder/fortran.h"
#include "mpir/recorder/nested_calls.h"
#include "mpir/recorder/stack_switch_stub.h"
#include "mpir/recorder/threads.h"

static void note_nesting(const struct call *call)
{
    struct current_call *inside = &call->thread->inside;
    inside->stack_mark = private_stack_mark(call->frame);
    fence_for_signals();
    inside->entry = call->entry;
    fence_for_signals();
}

static void enter(const struct call *call)
{
    note_nesting(call);
    threads_close_fast_paths(call->thread);
    if (!call_is(call, POLLS))
        call_stop_waiting(call);
}

static bool is_in_call(const struct thread_state *thread)
{
    return thread && thread->inside.entry;
}

/* Returns whether an exception or a longjmp has left the call that the thread seems to be in. The new call
 * may lie deeper on the stack, if it has more arguments or a deeper caller. But then it has overwritten the
 * old call's return address. */
static bool has_left(const struct current_call *inside, const struct entry_frame *frame)
{
    enum { SURELY_SAME_STACK_BYTES = 512 };
    uintptr_t callers_stack = (uintptr_t)frame->callers_stack;
    if (callers_stack > inside->stack_mark)
        return true;
    if (inside->stack_mark - callers_stack > SURELY_SAME_STACK_BYTES)
        return false;
    const char *return_address = ((const char **)inside->stack_mark)[-1];
    return return_address < entry_points_start || return_address >= entry_points_end;
}

NOINLINE int intercept(struct exported_call *entry, word *arguments, struct entry_frame *frame)
{
    void *return_address = frame->return_address;
    struct call_route route = next_symbol_route(&entry->symbol, return_address);
    uint64_t fortran_site = fortran_site_of(entry->spec->family);
    struct call call = { .spec = entry->spec,
                         .arguments = arguments,
                         .next = route.next,
                         .site = fortran_site ? fortran_site : (uint64_t)return_address,
                         .thread = threads_current(),
                         .entry = entry,
                         .frame = frame };

    if (is_in_call(call.thread) && has_left(&call.thread->inside, frame)) {
        state_set_flag(PROCESS_LOST_TRACK);
        threads_leave_call();
    }
    call.is_nested = is_in_call(call.thread);
    bool is_from_program =
        !call.is_nested || fortran_site || nested_is_from_callback(&call, &route, return_address);
    if (!is_from_program || !abi_is_known(route.mpi_init))
        return call_next_unrecorded(&call);
    /* A signal handler that interrupts the recorder must not wait for its lock, or add to a half-written
     * journal entry. */
    if (state_locked_by_caller() || (call.is_nested && journal_is_busy(call.thread)) ||
        (!call.thread && !(call.thread = threads_register()))) {
        state_set_flag(PROCESS_LOST_TRACK);
        return call_next_unrecorded(&call);
    }
    if (!fortran_site && pmpi_tool_contains(route.profiler, return_address))
        call.site = (uint64_t)pmpi_tool_caller(route.profiler, return_address);
    if (!entry->direct && entry->symbol.shared && !route.profiler.end)
        entry->direct = route.next;
    journal_flush();
    struct current_call outer = call.thread->inside;
    enter(&call);
    call.thread->inside.next = call.next;
    int result = call.spec->handler(&call);
    call.thread->inside = outer;
    return result;
}

bool intercept_enter_direct(struct call *call)
{
    call->thread = threads_current();
    if (UNLIKELY(!call->thread) || UNLIKELY(call->thread->inside.entry))
        return false;
    call->next = atomic_load_explicit(&call->entry->direct, memory_order_relaxed);
    if (UNLIKELY(!call->next))
        return false;
    uint64_t fortran_site = fortran_site_of(call->spec->family);
    if (fortran_site)
        call->site = fortran_site;
    enter(call);
    return true;
}

bool intercept_enter_fast(struct call *call)
{
    call->thread = &threads_first;
    call->is_fast_path = true;
    if (UNLIKELY(threads_first.inside.entry))
        return false;
    note_nesting(call);
    return true;
}

void intercept_leave(const struct call *call)
{
    call->thread->inside.entry = NULL;
}

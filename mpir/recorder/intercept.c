#include "mpir/recorder/intercept.h"

#include "mpir/recorder/fortran.h"
#include "mpir/recorder/journal.h"
#include "mpir/recorder/lookup.h"
#include "mpir/recorder/threads.h"

/* A callback that ends in a tail call seems to call from MPI's library, so that one does not count. */
static bool comes_from_profiler_behind_us(const struct nesting *inside, const struct route *route,
                                          const void *caller)
{
    const void *library = lookup_base_of(caller);
    return library == lookup_base_of(inside->next ? inside->next : inside->entry->direct) &&
           library != lookup_base_of(route->mpi_init);
}

/* Within a call, MPI uses the PMPI_ names, and the program's callbacks use the MPI_ ones. MPI's file layer
 * and profilers use both. */
static bool is_from_callback(const struct nesting *inside, const struct entry *entry,
                             const struct route *route, const void *caller, bool from_fortran)
{
    if (inside->entry->spec->traits & FILE_IO)
        return false;
    return from_fortran || (!entry->is_pmpi && !comes_from_profiler_behind_us(inside, route, caller));
}

static void note_nesting(const struct call *call, uintptr_t stack_mark)
{
    struct nesting *inside = &call->thread->inside;
    inside->stack_mark = stack_mark;
    atomic_signal_fence(memory_order_seq_cst);
    inside->entry = call->entry;
    atomic_signal_fence(memory_order_seq_cst);
}

static void enter(const struct call *call, uintptr_t stack_mark)
{
    note_nesting(call, stack_mark);
    threads_close_shortcuts(call->thread);
    if (!call_is(call, POLLS))
        call_stop_waiting(call);
}

static bool is_in_call(const struct thread *thread)
{
    return thread && thread->inside.entry;
}

APART int intercept(struct entry *entry, word *arguments, void *return_address, uintptr_t callers_stack)
{
    struct route route = route_of(&entry->symbol, return_address);
    uint64_t fortran_site = fortran_site_of(entry->spec->family);
    struct call call = { .spec = entry->spec,
                         .arguments = arguments,
                         .next = route.next,
                         .site = fortran_site ? fortran_site : (uint64_t)return_address,
                         .thread = threads_current(),
                         .entry = entry };

    /* An exception or a longjmp has left the call that we thought the thread was in. */
    if (is_in_call(call.thread) && callers_stack > call.thread->inside.stack_mark) {
        state_set_flag(PROCESS_LOST_TRACK);
        threads_leave_call();
    }
    call.is_nested = is_in_call(call.thread);
    bool is_programs_own = !call.is_nested || is_from_callback(&call.thread->inside, entry, &route,
                                                               return_address, fortran_site != 0);
    if (!is_programs_own || !abi_is_known(route.mpi_init))
        return call_next(&call);
    /* A signal handler that interrupts us must not wait for our lock, nor add to a half-made entry. */
    if (state_locked_by_caller() || (call.is_nested && journal_is_busy(call.thread)) ||
        (!call.thread && !(call.thread = threads_enrol()))) {
        state_set_flag(PROCESS_LOST_TRACK);
        return call_next(&call);
    }
    if (!fortran_site && profiler_holds(route.profiler, return_address))
        call.site = (uint64_t)profiler_caller(route.profiler, return_address);
    if (!entry->direct && entry->symbol.shared && !route.profiler.end)
        entry->direct = route.next;
    journal_catch_up();
    struct nesting outer = call.thread->inside;
    enter(&call, (uintptr_t)&call);
    call.thread->inside.next = call.next;
    int result = call.spec->handler(&call);
    call.thread->inside = outer;
    return result;
}

bool intercept_enter_plain(struct call *call, uintptr_t stack_mark)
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
    enter(call, stack_mark);
    return true;
}

bool intercept_enter_shortcut(struct call *call, uintptr_t stack_mark)
{
    call->thread = &threads_first;
    if (UNLIKELY(threads_first.inside.entry))
        return false;
    note_nesting(call, stack_mark);
    return true;
}

void intercept_leave_plain(const struct call *call)
{
    call->thread->inside.entry = NULL;
}

#include "mpir/recorder/intercept.h"

#include "mpir/recorder/fortran.h"
#include "mpir/recorder/lookup.h"
#include "mpir/recorder/threads.h"

/* The innermost recorded call that this thread is in. */
static THREAD_LOCAL struct nesting {
    const struct call_spec *spec;
    const void *next;
    uintptr_t stack_mark;
} inside;

/* A callback that ends in a tail call seems to call from MPI's library, so that one does not count. */
static bool comes_from_profiler_behind_us(const struct route *route, const void *caller)
{
    const void *library = lookup_base_of(caller);
    return library == lookup_base_of(inside.next) && library != lookup_base_of(route->mpi_init);
}

/* Within a call, MPI uses the PMPI_ names, and the program's callbacks use the MPI_ ones. MPI's file layer
 * and profilers use both. */
static bool is_from_callback(const struct entry *entry, const struct route *route, const void *caller,
                             bool from_fortran)
{
    if (inside.spec->traits & FILE_IO)
        return false;
    return from_fortran || (!entry->is_pmpi && !comes_from_profiler_behind_us(route, caller));
}

int intercept(struct entry *entry, word *arguments, void *return_address)
{
    struct route route = route_of(&entry->symbol, return_address);
    uint64_t fortran_site = fortran_site_of(entry->spec->family);
    struct call call = { .spec = entry->spec,
                         .arguments = arguments,
                         .next = route.next,
                         .site = fortran_site ? fortran_site : (uint64_t)return_address };

    /* An exception or a longjmp has left the call that we thought the thread was in. */
    if (inside.spec && (uintptr_t)&call >= inside.stack_mark) {
        inside.spec = NULL;
        state_set_flag(PROCESS_LOST_TRACK);
        threads_leave_call();
    }
    bool is_programs_own = !inside.spec || is_from_callback(entry, &route, return_address, fortran_site != 0);
    if (!is_programs_own || !abi_is_known(route.mpi_init))
        return call_next(&call);
    /* A signal handler that interrupts us must not wait for our lock. */
    call.thread = state_locked_by_caller() ? NULL : threads_current();
    if (!call.thread) {
        state_set_flag(PROCESS_LOST_TRACK);
        return call_next(&call);
    }
    if (!fortran_site && profiler_holds(route.profiler, return_address))
        call.site = (uint64_t)profiler_caller(route.profiler, return_address);
    if (!call_is(&call, POLLS))
        call_stop_waiting(&call);
    struct nesting outer = inside;
    inside = (struct nesting){ call.spec, call.next, (uintptr_t)&call };
    int result = call.spec->handler(&call);
    inside = outer;
    return result;
}

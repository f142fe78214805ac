#include "mpir/recorder/nested_calls.h"

#include "mpir/recorder/contexts.h"
#include "mpir/recorder/handlers/handlers.h"
#include "mpir/recorder/intercept.h"
#include "mpir/recorder/symbol_lookup.h"
#include "mpir/recorder/symbol_names.h"

#include <dlfcn.h>

enum caller_kind { CODE_OF_MPI = 1, CODE_OF_RECORDER, CODE_OF_OTHERS };

static enum caller_kind ask_loader(const void *address, const struct call_route *route)
{
    Dl_info info;
    if (!dladdr(address, &info))
        return CODE_OF_OTHERS;
    if (info.dli_fbase == lookup_base_of(route->mpi_init) || path_is_mpi_component(info.dli_fname))
        return CODE_OF_MPI;
    return lookup_is_ours(address) ? CODE_OF_RECORDER : CODE_OF_OTHERS;
}

/* MPI's file layer makes many nested calls, and dladdr is slow. So its answers are cached by page, since no
 * page holds the code of two libraries. */
static enum caller_kind code_at(const void *address, const struct call_route *route)
{
    enum { KNOWN_PAGES = 256, PAGE_BYTES = 4096 };
    static _Atomic uintptr_t known_pages[KNOWN_PAGES];
    uintptr_t page = (uintptr_t)address & -(uintptr_t)PAGE_BYTES;
    _Atomic uintptr_t *slot = &known_pages[abi_hash(page) % KNOWN_PAGES];
    uintptr_t known = *slot;
    if (known - known % PAGE_BYTES != page)
        *slot = known = page + ask_loader(address, route);
    return known % PAGE_BYTES;
}

/* Several profilers may pass a call along, and only the first of them is known. */
static bool comes_from_profiler_behind_us(const struct call *call, const struct call_route *route,
                                          const void *caller)
{
    const struct current_call *inside = &call->thread->inside;
    const void *next = inside->next ? inside->next : inside->entry->direct;
    return code_at(next, route) != CODE_OF_MPI &&
           ((call->entry->is_pmpi && name_equals(call->spec->family, inside->entry->spec->family)) ||
            lookup_base_of(caller) == lookup_base_of(next));
}

/* Returns 0 for a communicator whose creation was not recorded. */
static int32_t members_of(word comm)
{
    state_lock();
    const struct context *context = context_find(CONTEXT_COMMUNICATOR, comm);
    int32_t count = context ? context->row.size + context->row.remote_size : 0;
    state_unlock();
    return count;
}

/* A callback that ends in a tail call seems to call from MPI's library. But MPI itself uses only the PMPI_
 * names, except in its file layer. It also uses only MPI_COMM_SELF, the outer call's communicator and its own
 * private ones. */
static bool is_tail_of_callback(const struct call *call)
{
    const struct call_spec *outer = call->thread->inside.entry->spec;
    bool has_mpi_prefix = !call->entry->is_pmpi && !(outer->traits & FILE_IO);
    if (!HAS(call, comm) || state_locked_by_caller())
        return has_mpi_prefix || call->spec->handler == on_start;
    int32_t members = members_of(HANDLE(call, comm));
    return has_mpi_prefix ? members > 0 : members > 1 && !outer->position[ROLE_comm];
}

bool nested_is_from_callback(const struct call *call, const struct call_route *route, const void *caller)
{
    if (recorder_state.row.phase == PHASE_IN_INIT || !abi_is_known(route->mpi_init) ||
        comes_from_profiler_behind_us(call, route, caller))
        return false;
    enum caller_kind code = code_at(caller, route);
    if (code == CODE_OF_RECORDER) /* the function that we called has made a tail call */
        return !call->entry->is_pmpi && !(call->thread->inside.entry->spec->traits & FILE_IO);
    return code == CODE_OF_OTHERS || is_tail_of_callback(call);
}

#include "mpir/recorder/intercept.h"

#include "mpir/recorder/lookup.h"
#include "mpir/recorder/threads.h"

#include <stdio.h>
#include <unistd.h>

enum { EXIT_UNDEFINED_SYMBOL = 127 };

THREAD_LOCAL uint64_t intercept_fortran_site;

/* The innermost recorded call that this thread is in. */
static THREAD_LOCAL struct nesting {
    const struct call_spec *spec;
    uintptr_t stack_mark;
} inside;

void *intercept_find_next(const char *name)
{
    void *next = lookup_next(name);
    if (!next) {
        dprintf(STDERR_FILENO, "mpiwhy: the program called %s, which no loaded MPI library defines\n", name);
        _exit(EXIT_UNDEFINED_SYMBOL);
    }
    return next;
}

__attribute__((noinline)) static void bind_entry(struct entry *entry)
{
    char name[64];
    snprintf(name, sizeof name, "%s%s", entry->is_pmpi ? "P" : "", entry->spec->name);
    entry->next = intercept_find_next(name);
}

/* Within a call, MPI and profilers use the PMPI_ names, and the program's callbacks use the MPI_ ones.
 * Only MPI's file layer uses both. */
static bool is_programs_own(const struct entry *entry, bool from_fortran)
{
    return !inside.spec || (!(inside.spec->traits & FILE_IO) && (from_fortran || !entry->is_pmpi));
}

int intercept(struct entry *entry, word *arguments, void *return_address)
{
    if (!entry->next)
        bind_entry(entry);
    uint64_t fortran_site = intercept_fortran_site;
    intercept_fortran_site = 0;
    struct call call = { .spec = entry->spec,
                         .arguments = arguments,
                         .next = entry->next,
                         .site = fortran_site ? fortran_site : (uint64_t)return_address };

    /* An exception or a longjmp has left the call that we thought the thread was in. */
    if (inside.spec && (uintptr_t)&call >= inside.stack_mark) {
        inside.spec = NULL;
        state_set_flag(PROCESS_LOST_TRACK);
        threads_leave_call();
    }
    if (!is_programs_own(entry, fortran_site != 0) || !abi_detect())
        return call_next(&call);
    /* A signal handler that interrupts us must not wait for our lock. */
    call.thread = state_locked_by_caller() ? NULL : threads_current();
    if (!call.thread) {
        state_set_flag(PROCESS_LOST_TRACK);
        return call_next(&call);
    }
    if (!call_is(&call, POLLS))
        call_stop_waiting(&call);
    struct nesting outer = inside;
    inside = (struct nesting){ call.spec, (uintptr_t)&call };
    int result = call.spec->handler(&call);
    inside = outer;
    return result;
}

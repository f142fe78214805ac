/* Decides whether a call is the program's own, and hands it to its handler. */
#pragma once

#include "mpir/recorder/call.h"
#include "mpir/recorder/next_symbol.h"

/* One exported name of a call: MPI_x or PMPI_x. Each forwards to the next definition of that name. */
struct exported_call {
    const struct call_spec *spec;
    bool is_pmpi;
    struct exported_symbol symbol;
    void *_Atomic direct; /* that definition, once it is known to be a recorded MPI's for every caller */
    _Atomic uint32_t rbx_places; /* all that entry_point_find_rbx has found */
};

/* `arguments` has CALL_WORDS of them. */
int intercept(struct exported_call *entry, word *arguments, struct entry_frame *frame);

/* The two halves of `intercept`, to put around a handler that is called by its name. `call` comes with its
 * spec, arguments, site, entry and frame. False, with nothing done, unless the call is a plain one: its route
 * is known, and the thread is enrolled and in no other call. */
bool intercept_enter_direct(struct call *call);
void intercept_leave(const struct call *call);

/* A shorter first half, for a caller that knows the thread to be the first. It only notes the nesting. */
bool intercept_enter_fast(struct call *call);

/* Decides whether a call is the program's own, and hands it to its handler. */
#pragma once

#include "mpir/recorder/call.h"
#include "mpir/recorder/next_symbol.h"

/* One exported name of a call, MPI_x or PMPI_x. Each forwards to the next definition of that name. */
struct exported_call {
    const struct call_spec *spec;
    bool is_pmpi;
    struct exported_symbol symbol;
    void *_Atomic direct; /* that definition, if it is the recorded MPI's for every caller */
    _Atomic uint32_t rbx_places; /* all that entry_point_find_rbx has found */
};

/* The general route, which can handle any call. `arguments` has CALL_WORDS elements. */
int intercept(struct exported_call *entry, word *arguments, struct entry_frame *frame);

/* A shorter route for a COMMON call, whose wrapper calls the handler between these two. `call` must have its
 * spec, arguments, site, entry and frame. The first does nothing and returns false unless `direct` is known,
 * and the thread is registered and in no other call. */
bool intercept_enter_direct(struct call *call);
void intercept_leave(const struct call *call);

/* Replaces intercept_enter_direct on a fast path, which knows that it runs on the first thread. It only notes
 * that the thread is in a call. */
bool intercept_enter_fast(struct call *call);

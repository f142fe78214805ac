/* Decides whether a call is the program's own, and hands it to its handler. */
#pragma once

#include "mpir/recorder/call.h"

/* One exported name of a call: MPI_x or PMPI_x. Each forwards to the next definition of that name. */
struct entry {
    const struct call_spec *spec;
    bool is_pmpi;
    void *_Atomic next;
};

/* `arguments` has room for MAX_ARITY + 1 words. */
int intercept(struct entry *entry, word *arguments, void *return_address);

/* Set on the way into a Fortran binding, and taken by the C call that it makes. */
extern THREAD_LOCAL uint64_t intercept_fortran_site;

/* Ends the process when there is none, as the loader would have without us. */
void *intercept_find_next(const char *name);

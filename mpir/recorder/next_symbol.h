/* Finds the function that a call would have reached without the recorder. */
#pragma once

#include "mpir/recorder/pmpi_tools.h"

struct call_route {
    void *next;
    const void *mpi_init; /* PMPI_Init of the MPI behind `next`; NULL for a serial stub library */
    struct pmpi_tool profiler;
};

/* One name that we export. fortran.c lays these out in assembly. */
struct exported_symbol {
    const char *name;
    const struct call_route *_Atomic shared; /* set once it is known to be the same for every caller */
    _Atomic bool depends_on_caller;
};

struct call_route next_symbol_search(struct exported_symbol *symbol, const void *caller);

/* Ends the process when nothing else defines the name, as the loader would have. */
static inline struct call_route next_symbol_route(struct exported_symbol *symbol, const void *caller)
{
    const struct call_route *shared = symbol->shared;
    return shared ? *shared : next_symbol_search(symbol, caller);
}

/* Where a call would have gone without us. */
#pragma once

#include "mpir/recorder/pmpi_tools.h"

struct route {
    void *next;
    const void *mpi_init; /* PMPI_Init of the MPI behind `next`; NULL for a serial stand-in for MPI */
    struct profiler profiler;
};

/* One name that we export. fortran.c lays these out in assembly. */
struct symbol {
    const char *name;
    const struct route *_Atomic shared; /* once it is known to be the same for every caller */
    _Atomic bool depends_on_caller;
};

struct route routes_find(struct symbol *symbol, const void *caller);

/* Ends the process when nothing else defines the name, as the loader would have. */
static inline struct route route_of(struct symbol *symbol, const void *caller)
{
    const struct route *shared = symbol->shared;
    return shared ? *shared : routes_find(symbol, caller);
}

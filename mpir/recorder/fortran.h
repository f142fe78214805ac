/* Finds the user's line for an MPI call from Fortran. */
#pragma once

#include "mpir/recorder/state.h"

/* The binding that this thread entered last. It may have returned without calling the C function. */
extern THREAD_LOCAL struct fortran_entry {
    const char *name; /* NULL once it is taken */
    uint64_t site;
} fortran_entry;

uint64_t fortran_take_site(const char *call);

/* Returns the address from which the program called the binding that is now making `call`, or 0. */
static inline uint64_t fortran_site_of(const char *call)
{
    return UNLIKELY(fortran_entry.name) ? fortran_take_site(call) : 0;
}

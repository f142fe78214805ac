/* Tells the user's code from that of the libraries through which it reaches MPI. */
#pragma once

#include "snapshot/stack.h"

/* The patterns are those of fnmatch(3) with FNM_EXTMATCH. Any of them may be NULL. */
struct library {
    const char *module; /* the name of a shared object */
    const char *path; /* a source file, as in a static build, or a file of a Python package */
    const char *function; /* for code without lines; no user may choose such a name */
    const char *help; /* for ranks that disagree on a collective call of the library */
    bool is_collective; /* it uses MPI only within calls that all ranks make, on communicators of its own */
};

/* Returns NULL unless the location is in a library of the table. */
const struct library *location_library(const struct location *location);

/* Whether the line is in a Python package or a Spack or EasyBuild installation that the table lacks. That may
 * be the user's own, so it counts as a user's line, but its callers are then worth showing too. */
bool location_is_installed(const struct location *location);

struct library_call {
    const char *name; /* as the user wrote it; NULL for a direct call of MPI, and when unknown */
    const struct library *library; /* the outermost one that has help, or NULL */
};

/* Returns the call that the thread is in at stack_user_location(). */
struct library_call stack_library_call(const struct stack *stack);

/* Returns the frame, from `first` up to `caller`, of the function that the caller's line names, or NULL. */
const struct location *stack_library_entry(const struct stack *stack, size_t first, size_t caller);

/* Returns the name of a library's function as a program spells it, such as nf90_close for netcdf::nf90_close.
 * Returns NULL for one that no program calls by name, such as __exit__. */
const char *library_written_name(const char *function);

/* Whether it is the library mpi4py, most of whose calls are one MPI call with the user's own arguments. */
bool library_is_mpi4py(const struct library *library);

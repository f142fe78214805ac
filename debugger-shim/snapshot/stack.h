/* Places in a program, stacks of them, and what a stack says about its thread. Strings are interned. */
#pragma once

#include "target/binary.h"

struct location {
    const char *function; /* NULL when unknown, as are the next two */
    const char *file;
    const char *module;
    int line;
    enum code_owner owner;
    uint64_t offset; /* in the module */
    uint64_t module_mtime_ns; /* when the module was last written, in ns since 1970; 0 when unknown or without
                                 a file */
};

struct stack {
    bool is_complete;
    size_t depth;
    const struct location *frames[]; /* innermost first, with a frame for each inlined call */
};

/* Judged by library, since a tail jump can leave no named frame. A callback of the program's is outside. */
bool stack_is_in_mpi(const struct stack *stack);

/* MPI has called the program's code, or a profiler's. */
bool stack_has_callback(const struct stack *stack);

/* In MPI, and not merely because a callback of that call has made another, such as MPI_Wtime. */
bool stack_is_in_call(const struct stack *stack, const char *call);

/* A thread that MPI started for itself. */
bool stack_is_mpi_helper(const struct stack *stack);

/* MPI_Recv for that and for PMPI_Recv. MPI's internal names, such as MPIR_Wait, give NULL. */
const char *mpi_public_name(const char *function);

/* The name under which the program called the MPI function that the stack is in, or NULL. */
const char *stack_mpi_call(const struct stack *stack);

/* The same for the MPI frames that begin at `first`. Also gives the first frame past them. */
const char *stack_mpi_call_at(const struct stack *stack, size_t first, size_t *end_ret);

/* The language, for a place in an interpreter, whose own source is not what its user wrote. Else NULL. */
const char *location_interpreter(const struct location *location);

bool location_is_user_line(const struct location *location);

/* The innermost line of the user's own, else the innermost frame of the program, else NULL. */
const struct location *stack_user_location(const struct stack *stack);

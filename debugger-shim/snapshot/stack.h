/* Locations in a program, stacks of them, and what a stack shows about its thread. Strings are interned. */
#pragma once

#include "target/binary.h"

struct location {
    const char *function; /* NULL when unknown, as are the next two */
    const char *file;
    const char *module;
    int line;
    enum code_owner owner;
    bool is_python; /* a frame of Python code or, without a `file`, a compiled function by its Python name */
    uint64_t offset; /* in the module */
    uint64_t module_mtime_ns; /* in ns since 1970; 0 when unknown, or when `file` is NULL */
    uint64_t source_digest; /* of the text of a Python file; 0 when unknown */
};

struct stack {
    bool is_complete;
    size_t depth;
    const struct location *frames[]; /* innermost first, with a frame for each inlined call */
};

/* This goes by the library of each frame, because a tail call can leave no frame with an MPI name. A thread
 * that runs one of the program's callbacks is not in MPI. */
bool stack_is_in_mpi(const struct stack *stack);

/* Returns whether MPI has called the program's code, or a profiler's. */
bool stack_has_callback(const struct stack *stack);

/* Returns whether the thread is in `call` itself, and not in another call, such as MPI_Wtime, that one of its
 * callbacks has made. */
bool stack_is_in_call(const struct stack *stack, const char *call);

/* Returns whether this is a thread that MPI started for its own use. */
bool stack_is_mpi_helper(const struct stack *stack);

/* Returns "MPI_Recv" for MPI_Recv, PMPI_Recv and mpi_recv_, and NULL for internal names such as MPIR_Wait. */
const char *mpi_public_name(const char *function);

/* Returns whether only an MPI library would have a function of this name. */
bool mpi_is_internal_name(const char *function);

/* Returns the name by which the program called the MPI function that the stack is in, or NULL. */
const char *stack_mpi_call(const struct stack *stack);

/* Does the same for the MPI frames that begin at `first`, and stores the index of the frame after them. */
const char *stack_mpi_call_at(const struct stack *stack, size_t first, size_t *end_ret);

/* Returns the language if the location is in an interpreter, whose source is not the user's. Else NULL. */
const char *location_interpreter(const struct location *location);

/* Whether it is in the program, but in neither an interpreter nor a library of snapshot/library.h. */
bool location_is_user_code(const struct location *location);
/* The same, and it has a source line. */
bool location_is_user_line(const struct location *location);
/* Compares the addresses if there are no source lines. Either may be NULL. */
bool location_is_same_line(const struct location *a, const struct location *b);

/* Returns the innermost line of the user's code, else of any Python code. Without one, it returns the
 * innermost frame of the program, outside the libraries if possible, or else NULL. */
const struct location *stack_user_location(const struct stack *stack);

/* An error that a rank met before the hang, and that may have led to it. Strings are interned. */
#pragma once

#include "snapshot/stack.h"

#include <sys/types.h>

enum rank_error_kind { RANK_ERROR_PYTHON, RANK_ERROR_CXX, RANK_ERROR_SIGNAL, RANK_ERROR_MPI };

enum rank_error_state {
    ERROR_UNCAUGHT, /* the exception has left the program's outermost frame */
    ERROR_UNWINDING, /* it is on its way there or to a handler, and the thread runs cleanup code */
    ERROR_HANDLING, /* the thread is in a handler for the exception or the signal */
    ERROR_RETURNED, /* an MPI call has returned it */
};

struct rank_error {
    enum rank_error_kind kind;
    enum rank_error_state state;
    pid_t tid; /* 0 when unknown */
    const char *name; /* such as KeyError, std::runtime_error, SIGABRT or MPI_ERR_TRUNCATE; NULL if unknown */
    const char *message; /* may be NULL */
    const struct stack *stack; /* where it arose, as far as that is known; may be NULL */
    const char *call; /* the MPI call that returned it, or NULL */
    uint64_t operations_since; /* MPI operations that the rank has completed after it, by the recorder */
    const char *log; /* the file from which it was read; NULL if it was read from the rank */
    bool is_unsure; /* the log does not show that this rank printed it, or that it did so in this run */
};

/* Adds an error to a rank's array, which it creates if that is NULL. */
void rank_errors_append(GArray **errors, const struct rank_error *error);

/* Returns an interned name such as "SIGSEGV", or "signal 40". */
const char *signal_name(int number);

/* Returns whether the signal is one that a program's own fault raises, such as SIGSEGV or SIGABRT. */
bool rank_error_is_crash(const struct rank_error *error);

/* The outermost function of each thread that Python's threading module starts. */
#define PYTHON_THREAD_ENTRY "_bootstrap_inner"

/* Returns whether it is a Python exception that has ended a thread, but not the program. */
bool rank_error_ended_thread(const struct rank_error *error);

/* Returns whether a signal's handler has made an MPI call, and is in it. `running` is the thread's stack. */
bool rank_error_handler_calls_mpi(const struct rank_error *error, const struct stack *running);

/* Returns whether the thread is shutting a Python interpreter down, and has no Python code left to run. */
bool stack_python_has_exited(const struct stack *stack);

/* Returns whether that is because of sys.exit. The stack does not always show it. */
bool stack_python_called_exit(const struct stack *stack);

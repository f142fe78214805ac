/* An error that a rank met before the hang, and that may have led to it. Strings are interned. */
#pragma once

#include "snapshot/stack.h"

#include <sys/types.h>

enum rank_error_kind { RANK_ERROR_PYTHON, RANK_ERROR_CXX, RANK_ERROR_SIGNAL, RANK_ERROR_MPI };

struct rank_error {
    enum rank_error_kind kind;
    pid_t tid; /* 0 when unknown */
    const char *name; /* such as KeyError, std::runtime_error, SIGABRT or MPI_ERR_TRUNCATE */
    const char *message; /* may be NULL */
    const struct stack *stack; /* where it arose, as far as that is known; may be NULL */
};

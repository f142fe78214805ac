/* The value of one of the program's variables on one rank, as text. Strings are interned. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

enum variable_kind {
    VARIABLE_INTEGER,
    VARIABLE_REAL, /* or complex */
    VARIABLE_BOOLEAN,
    VARIABLE_OTHER, /* such as a string or an array, which is read only when it is asked for */
    VARIABLE_OPTIMIZED_OUT,
    VARIABLE_UNREADABLE, /* `value` says why */
    VARIABLE_NOT_FOUND, /* it was asked for, and the rank has none of that name */
};

struct variable {
    const char *name;
    const char *value;
    const char *scope; /* a global variable's module, common block, namespace or file; may be NULL */
    uint64_t site; /* the location of the frame in which it was found; 0 for a global variable */
    pid_t tid; /* the thread of that frame; 0 for a global variable */
    enum variable_kind kind;
    int line; /* of its declaration, which tells two of one name apart; 0 when unknown */
    bool is_requested; /* the user asked for it, and `name` is as the user wrote it */
    bool may_be_unset; /* the value is probably what the memory held before */
    bool ignores_case; /* it is Fortran's */
};

static inline bool variable_kind_is_scalar(enum variable_kind kind)
{
    return kind == VARIABLE_INTEGER || kind == VARIABLE_REAL || kind == VARIABLE_BOOLEAN;
}

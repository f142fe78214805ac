/* The value of one of the program's variables on one rank, as text. Strings are interned. */
#pragma once

#include <glib.h>
#include <stdint.h>
#include <sys/types.h>

enum variable_kind {
    VARIABLE_INTEGER,
    VARIABLE_REAL, /* or complex */
    VARIABLE_BOOLEAN,
    VARIABLE_OTHER, /* such as a string or an array, which is read only when it is asked for */
    VARIABLE_OPTIMIZED_OUT,
    VARIABLE_UNREADABLE, /* `value` says why */
};

struct variable {
    const char *name;
    enum variable_kind kind;
    const char *value;
    pid_t tid; /* the thread in whose stack it was found; 0 for a global variable */
    uint64_t site; /* the location of that frame; 0 for a global variable */
};

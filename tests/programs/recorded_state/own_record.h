/* Lets a program read its own record. Without the recorder, it finds no flags and no rows. */
#pragma once

#include "mpir/recorder/state.h"

#include <stdarg.h>
#include <unistd.h>

#pragma weak mpiwhy_state

static inline int has_flag(enum record_process_flag flag)
{
    return &mpiwhy_state && (mpiwhy_state.row.flags & flag);
}

/* One line, in one write. */
__attribute__((format(printf, 1, 2))) static inline void say(const char *format, ...)
{
    char line[256];
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(line, sizeof line - 1, format, arguments);
    va_end(arguments);
    line[length] = '\n';
    if (write(STDOUT_FILENO, line, length + 1) < 0)
        _exit(1);
}

static inline void wait_for_cue(void)
{
    while (access("cue", F_OK) != 0)
        usleep(10000);
}

/* Names the operation that began last, with what it needs. */
static inline void say_needs(const char *label)
{
    const mpiwhy_operation *last = mpiwhy_state.operations;
    while (last->next)
        last = last->next;
    if (last->row.flags & OPERATION_NEEDS_PEER)
        say("%s: peer %d", label, last->row.peer);
    else if (last->row.kind == OPERATION_DRAIN)
        say("%s: %s", label, last->row.flags & OPERATION_LAZY ? "lazy" : "all");
    else
        say("%s: %s", label, last->row.flags & OPERATION_NEEDS_ALL ? "all" : "none");
}

static inline void say_flags(const char *label)
{
    say("%s:%s%s%s", label, has_flag(PROCESS_LOST_TRACK) ? " lost" : "",
        has_flag(PROCESS_MAY_REVOKE) ? " may-revoke" : "",
        has_flag(PROCESS_HAS_REVOKED) ? " has-revoked" : "");
}

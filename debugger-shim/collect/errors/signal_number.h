/* Works out which signal a handler was called for. The kernel saves the number on the stack only for a
 * handler with SA_SIGINFO. For any other, that place holds whatever was there before. */
#pragma once

#include "target/process.h"

#include <signal.h>
#include <sys/ucontext.h>

/* What the kernel puts on the stack, just above the handler's return address. */
struct signal_frame {
    uint64_t flags, link;
    stack_t stack;
    mcontext_t machine;
    uint64_t blocked; /* before the signal came. Signal n is bit n - 1 */
    siginfo_t info;
};

struct signal_description {
    const char *name, *meaning; /* interned; NULL when unknown */
};

/* `blocked` is the mask under which the handler runs, or 0 if that is unknown. */
struct signal_description signal_number_describe(struct process *process, const struct signal_frame *frame,
                                                 uint64_t blocked, bool is_in_abort);

/* Finds the C++ run-time's record of a thread's exceptions. It is a thread-local variable without a symbol,
 * so its place is decoded from the function that returns its address, __cxa_get_globals. */
#pragma once

#include "target/process.h"

/* As the Itanium C++ ABI defines it. */
struct cxx_globals {
    uint64_t caught; /* the header of the exception that the innermost catch block handles, or 0 */
    uint32_t uncaught_count;
};

/* Fails if the module has no such run-time, or if the thread has never used it. */
bool cxx_globals_read(struct process *process, const struct module *module, pid_t tid,
                      struct cxx_globals *ret);

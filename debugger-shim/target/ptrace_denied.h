/* Explains why the kernel does not let us inspect a process. */
#pragma once

#include <sys/types.h>

/* Returns the cause and what to do about it, as an interned string. */
const char *ptrace_denied_reason(pid_t pid);

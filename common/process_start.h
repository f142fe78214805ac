/* When a process of this machine started. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

/* In ns since 1970, and rounded up to the clock's next tick. */
uint64_t process_start_ns(pid_t pid);

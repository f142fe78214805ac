/* Names a process for a report. */
#pragma once

#include <sys/types.h>

/* Returns an interned string such as "sleep" or "python3 monitor.py", or NULL if the process is gone. */
const char *process_name_of(pid_t pid);

/* Names a process on any node, such as a job's launcher. */
#pragma once

#include "mpir/launchers/tcp_connections.h"

struct host_pid {
    const char *host; /* interned */
    pid_t pid; /* 0 if the process is unknown */
};

/* Returns 0 for a process on another machine. */
static inline pid_t host_pid_if_local(struct host_pid process)
{
    return process.pid && host_names_match(process.host, g_get_host_name()) ? process.pid : 0;
}

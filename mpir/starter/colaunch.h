/* MPIR's co-launch: reads a debugger's request for a tool daemon beside the ranks, from MPIR_executable_path
 * and MPIR_server_arguments. */
#pragma once

#include "mpir/starter/tool_daemon.h"

struct colaunch {
    int fifo; /* readable when a debugger has written to MPIR_attach_fifo; -1 without one */
    struct tool_daemon daemon;
};

void colaunch_init(struct colaunch *colaunch);

bool colaunch_is_wanted(void);

/* Returns true if there is a new request. */
bool colaunch_read_request(struct colaunch *colaunch);

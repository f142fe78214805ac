/* Takes a debugger's request for a daemon beside the ranks, from MPIR_executable_path and its companions. */
#pragma once

#include "mpir/starter/tool_daemon.h"

struct colaunch {
    int fifo; /* readable when a debugger has written to MPIR_attach_fifo; -1 without one */
    struct tool_daemon daemon;
};

void colaunch_init(struct colaunch *colaunch);

bool colaunch_is_wanted(void);

/* True if a daemon has been asked for anew. */
bool colaunch_read_request(struct colaunch *colaunch);

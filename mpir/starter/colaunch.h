/* Starts a debugger's daemon beside the job, as MPIR_executable_path and MPIR_server_arguments ask. */
#pragma once

#include <glib.h>
#include <stdbool.h>

struct colaunch {
    int fifo; /* readable when a debugger has written to MPIR_attach_fifo; -1 without one */
    GArray *daemons; /* of pid_t */
};

void colaunch_init(struct colaunch *colaunch);

bool colaunch_is_wanted(void);

/* Starts the daemon if one is asked for. True if the debugger is then owed an event. */
bool colaunch_serve(struct colaunch *colaunch);

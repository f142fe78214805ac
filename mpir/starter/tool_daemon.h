/* A debugger's daemon on one node. */
#pragma once

#include <glib.h>
#include <stdbool.h>

struct tool_daemon {
    GStrv words; /* NULL until one is asked for */
    guint serial; /* counts the times that one was asked for */
    guint started; /* the serial of the last that was started here */
    GArray *pids;
};

/* Starts it, unless that has been tried. It writes to `output`, and gets SIGTERM when we end. */
bool tool_daemon_start(struct tool_daemon *daemon, int output, GError **error);

void tool_daemon_reap(struct tool_daemon *daemon);

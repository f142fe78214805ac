/* Runs a debugger's own daemon on one node. */
#pragma once

#include <glib.h>
#include <stdbool.h>

struct tool_daemon {
    GStrv words; /* NULL until a debugger requests a daemon */
    guint serial; /* counts the requests */
    guint started; /* the serial of the last daemon that was started here */
    GArray *pids;
};

/* Starts the daemon once for each request. It writes to `output`, and gets SIGTERM when we exit. */
bool tool_daemon_start(struct tool_daemon *daemon, int output, GError **error);

void tool_daemon_reap(struct tool_daemon *daemon);

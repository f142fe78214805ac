/* The starter's side of the watcher, a child that may ask to end the job, but whose failure never does. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

struct watcher_client {
    bool is_wanted;
    pid_t pid; /* 0 if no watcher runs */
    int channel; /* readable when a message has arrived; -1 if no watcher runs */
    bool has_killed;
};

/* `command` is quoted as for a shell, or NULL for no watcher. The watcher inherits every fd except stdin. */
void watcher_client_start(struct watcher_client *watcher, const char *command);

/* Reports a signal that the starter caught to the watcher. Returns true if the job must not get it. */
bool watcher_client_takes_signal(struct watcher_client *watcher, int number);

/* Reads a message if there is one. Returns true if the watcher has just asked to end the job. */
bool watcher_client_read(struct watcher_client *watcher);

/* Sends the job's wait status, and gives the watcher a moment to write its last event. A watcher whose output
 * has not been read yet is left running to deliver it. */
void watcher_client_finish(struct watcher_client *watcher, int status);

/* The starter's side of the watcher: a child that may end the job, but whose failure is never the job's. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

struct watcher_client {
    bool is_wanted;
    pid_t pid; /* 0 when there is none, or no longer */
    int channel; /* readable when there is news; -1 with no watcher */
    bool has_killed;
};

/* `command` is quoted as for a shell, or NULL for none. The watcher inherits all descriptors but the input.
 */
void watcher_client_start(struct watcher_client *watcher, const char *command);

/* Tells the watcher of a signal that the starter caught. Returns whether the job must not get it. */
bool watcher_client_takes_signal(struct watcher_client *watcher, int number);

/* Reads any news. True when the watcher has just asked for the job to be ended. */
bool watcher_client_read(struct watcher_client *watcher);

/* Gives the watcher the job's wait status, and a moment to write its last event. One whose report has not
 * been read yet is left to deliver it. */
void watcher_client_finish(struct watcher_client *watcher, int status);

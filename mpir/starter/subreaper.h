/*
 * The subreaper is a helper process, and the launcher's parent. It has a session of its own and adopts the
 * job's orphans, so it can end the ranks even after SIGKILL to the starter or to its whole process group.
 */
#pragma once

#include "mpir/launchers/command_edit.h"

#include <stdint.h>
#include <sys/types.h>

struct subreaper {
    pid_t pid;
    pid_t launcher_pid;
    int channel; /* readable when the launcher has stopped, or the job has ended */
    int status; /* the launcher's latest wait status; -1 if the subreaper exited without sending it */
    uint16_t stops; /* how many of the launcher's stops have been read */
};

/* A debugger's Ctrl-C goes to the starter's group, and would end a launcher that is in the foreground. */
enum launcher_group { LAUNCHER_IN_OUR_GROUP, LAUNCHER_IN_BACKGROUND };

/* On return the launcher's process exists, and waits for subreaper_run_launcher() to run the command. */
bool subreaper_start(const struct command_edit *command, struct subreaper *ret, GError **error);
void subreaper_run_launcher(const struct subreaper *subreaper, enum launcher_group group);

/* Forwards a signal that was sent to the starter alone, or to its whole group. */
void subreaper_forward(const struct subreaper *subreaper, int signal, bool to_group);

/* Stops the starter with the signal that stopped the launcher, unless the launcher has continued since. */
void subreaper_stop_with_launcher(const struct subreaper *subreaper);

/* Ends the job on this node, while the watcher kills the ranks on others. The launcher's status is lost. */
void subreaper_end_job(const struct subreaper *subreaper);

/* Reads a message into `status`. Returns true if the launcher has only stopped, false if the job is over. */
bool subreaper_read(struct subreaper *subreaper);

/* Waits until no rank is left. Fails if the launcher's status was lost. */
bool subreaper_finish(const struct subreaper *subreaper, GError **error);

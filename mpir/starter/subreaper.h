/*
 * The keeper is the launcher's parent. It sits in a session of its own and adopts the job's orphans, so it
 * can end the ranks even after SIGKILL to the starter or to its whole process group.
 */
#pragma once

#include "mpir/launchers/command_edit.h"

#include <sys/types.h>

struct subreaper {
    pid_t pid;
    pid_t launcher_pid;
    int channel; /* readable when there is news */
    int status; /* the launcher's latest wait status; -1 once the keeper is lost */
};

/* A debugger's Ctrl-C goes to the starter's group, and would end a launcher that is in the foreground. */
enum launcher_group { LAUNCHER_IN_OUR_GROUP, LAUNCHER_IN_BACKGROUND };

/* On return the launcher's process exists, and waits for subreaper_run_launcher to run the command. */
bool subreaper_start(const struct command_edit *command, struct subreaper *ret, GError **error);
void subreaper_run_launcher(const struct subreaper *subreaper, enum launcher_group group);

/* Passes on a signal that was sent to the starter alone, or to its group. */
void subreaper_forward(const struct subreaper *subreaper, int signal, bool to_group);

/* Stops the starter as the launcher has stopped, unless that is over. */
void subreaper_stop_with_launcher(const struct subreaper *subreaper);

/* Has the job ended, while the watcher kills the ranks of other nodes. The launcher's status is lost. */
void subreaper_end_job(const struct subreaper *subreaper);

/* Reads the news into `status`. True if the launcher has only stopped, false if the job is over. */
bool subreaper_read(struct subreaper *subreaper);

/* Waits until no rank is left. Fails if the launcher's status was lost. */
bool subreaper_finish(const struct subreaper *subreaper, GError **error);

/*
 * The keeper is the launcher's parent. It sits in a session of its own and adopts the job's orphans, so it
 * can end the ranks even after SIGKILL to the starter or to its whole process group.
 */
#pragma once

#include "mpir/launchers/command_edit.h"

#include <sys/types.h>

struct keeper {
    pid_t pid;
    pid_t launcher_pid;
    int channel; /* readable when there is news */
    int status; /* the launcher's latest wait status; -1 once the keeper is lost */
};

/* A debugger's Ctrl-C goes to the starter's group, and would end a launcher that is in the foreground. */
enum launcher_place { LAUNCHER_IN_OUR_GROUP, LAUNCHER_IN_BACKGROUND };

/* On return the launcher's process exists, and waits for keeper_release to run the command. */
bool keeper_start(const struct command *command, struct keeper *ret, GError **error);
void keeper_release(const struct keeper *keeper, enum launcher_place place);

/* Passes on a signal that was sent to the starter alone, or to its group. */
void keeper_forward(const struct keeper *keeper, int signal, bool to_group);

/* Stops the starter as the launcher has stopped, unless that is over. */
void keeper_stop_with_launcher(const struct keeper *keeper);

/* Has the job ended, while the watcher kills the ranks of other nodes. The launcher's status is lost. */
void keeper_end_job(const struct keeper *keeper);

/* Reads the news into `status`. True if the launcher has only stopped, false if the job is over. */
bool keeper_read(struct keeper *keeper);

/* Waits until no rank is left. Fails if the launcher's status was lost. */
bool keeper_finish(const struct keeper *keeper, GError **error);

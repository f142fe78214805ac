/*
 * The keeper is the launcher's parent. It sits in a session of its own and adopts the job's orphans, so it
 * can end the ranks even after SIGKILL to the starter or to its whole process group.
 */
#pragma once

#include "mpir/launchers/command.h"

#include <sys/types.h>

struct keeper {
    pid_t pid;
    pid_t launcher_pid;
    int channel; /* readable when the job is over */
};

/* On return the launcher's process exists, and waits for keeper_release to run the command. */
bool keeper_start(const struct command *command, struct keeper *ret, GError **error);
void keeper_release(const struct keeper *keeper);

/* Passes on a signal that was sent to the starter alone, or to its group. */
void keeper_forward(const struct keeper *keeper, int signal, bool to_group);

/* Waits until no rank is left, and gives the launcher's wait status. */
bool keeper_finish(const struct keeper *keeper, int *ret_status, GError **error);

/* Ends the watcher's output about a hang with the command to type next, since the reader of a batch log may
 * never have used mpiwhy. */
#pragma once

#include "watch/loop.h"

/* For a hung job that goes on. */
void next_command_print_for_live_job(const struct watch_loop *loop);

/* For a job that makes progress, of which the watcher has read no stack. */
void next_command_print_for_running_job(const struct watch_loop *loop);

/* For a hung job that has ended. */
void next_command_print_for_ended_job(const struct watch_loop *loop);

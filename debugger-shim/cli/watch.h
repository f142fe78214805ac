/* `mpiwhy watch`, which is also the child that `mpiwhy run` gives the starter. */
#pragma once

#include "cli/args.h"

/* Refuses a file that could not be written when its time came. */
bool watch_check_files(const struct watch_options *options, GError **error);

/* Returns only when the watch could not begin. */
enum exit_status command_watch(const struct cli_args *args, GError **error);

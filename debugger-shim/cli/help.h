/* What --help says of mpiwhy and of each command. */
#pragma once

#include "cli/args.h"

/* The names of the commands that are meant for people, up to a NULL. The caller frees the array alone. */
const char **help_command_names(void);

/* NULL stands for mpiwhy as a whole. */
void help_print(const struct command *command);

enum exit_status command_help(const struct cli_args *args, GError **error);

/* Prints --help, for mpiwhy and for each command. */
#pragma once

#include "cli/args.h"

/* Returns the NULL-terminated names of the documented commands. The caller frees only the array. */
const char **help_command_names(void);

/* Prints the overview if `command` is NULL. */
void help_print(const struct command *command);

enum exit_status command_help(const struct cli_args *args, GError **error);

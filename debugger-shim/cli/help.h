/* Prints --help, for mpiwhy and for each command. */
#pragma once

#include "cli/args.h"

/* Returns the NULL-terminated names of the commands that are not internal. The caller frees only the array.
 */
const char **help_command_names(void);

/* NULL stands for mpiwhy as a whole. */
void help_print(const struct command *command);

enum exit_status command_help(const struct cli_args *args, GError **error);

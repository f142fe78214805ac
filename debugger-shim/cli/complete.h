/* `mpiwhy complete -- WORD...`, which the shell's completion script calls. */
#pragma once

#include "cli/args.h"

/* The words are those after the program's name, and the last is the one being typed. The first line printed
 * says what else fits there: "words" for nothing, "files", or "command N" when word N, from 1, begins another
 * program's command line. The candidates follow, one on each line. */
enum exit_status command_complete(const struct cli_args *args, GError **error);

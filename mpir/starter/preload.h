/* Gets the recorder preloaded into the ranks. */
#pragma once

#include "mpir/launchers/command_edit.h"

/* The command to run in place of `words`. Without a usable recorder it warns, and changes nothing. */
struct command *preload_command(char *const *words, const char *gate_name, const char *exit_file_name);

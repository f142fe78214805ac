/* Gets the recorder preloaded into the ranks. */
#pragma once

#include "mpir/launchers/command_edit.h"

/* Returns the command to run in place of `words`. If no recorder is usable, it warns and changes nothing. */
struct command_edit *preload_command(char *const *words, const char *hold_name, const char *exit_file_name);

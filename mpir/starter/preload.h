/* Gets the recorder preloaded into the ranks. */
#pragma once

#include "mpir/launchers/command_edit.h"

/* The command to run in place of `words`. Without a usable recorder it warns, and changes nothing. */
struct command_edit *preload_command(char *const *words, const char *hold_name, const char *exit_file_name);

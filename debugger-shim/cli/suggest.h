/* Suggests corrections for a mistyped command line. The caller frees each string. */
#pragma once

#include "cli/args.h"

/* Returns what the user may have meant by a word that is not a command, or NULL. */
char *suggest_command(const char *word);

/* Returns the error message for a word that argp rejected. `command` is NULL if none came before it. */
char *suggest_for_bad_option(const struct command *command, const char *word);

/* Returns the error message for an option that only other commands accept. */
char *suggest_for_foreign_option(const struct command *command, const char *name, unsigned bit);

/* What to say about a mistyped command line. The caller frees each text. */
#pragma once

#include "cli/args.h"

/* What may have been meant by a word that is no command, or NULL. */
char *suggest_command(const char *word);

/* The cause and the cure for a word that argp refused. `command` is NULL if none was named before it. */
char *suggest_for_bad_option(const struct command *command, const char *word);

/* The same for an option that only other commands accept. */
char *suggest_for_foreign_option(const struct command *command, const char *name, unsigned bit);

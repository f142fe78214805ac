/* What to say about a mistyped command line. The caller frees each text. */
#pragma once

#include "cli/request.h"

/* What may have been meant by a word that is no command, or NULL. */
char *mistake_cure_for_command(const char *word);

/* The cause and the cure for a word that argp refused. `command` is NULL if none was named before it. */
char *mistake_in_option(const struct command *command, const char *word);

/* The same for an option that only other commands accept. */
char *mistake_of_command(const struct command *command, const char *name, unsigned bit);

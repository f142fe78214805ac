/* The options of all commands. Parsing, --help and completion all read them from here. */
#pragma once

#include "cli/args.h"

#include <argp.h>

/* These convert between an option's OPT_ flag and its argp key, which must not be a character. */
#define KEY(bit) (256 + __builtin_ctz(bit))
#define BIT(key) (1U << ((key)-KEY(1)))

/* The keys of the short options, and of those that every command accepts. */
enum {
    KEY_OUTPUT = 'o',
    KEY_HELP = 'h',
    KEY_QUESTION_MARK = '?',
    KEY_VERSION = 'V',
    KEY_USAGE = 128,
    KEY_VIA,
    KEY_AGENT,
    KEY_NODE_TIMEOUT
};

/* The list ends with an entry of zeros. */
extern const struct argp_option all_options[];

/* A NULL-terminated list, indexed by enum colour_choice. */
extern const char *const colour_choices[];

/* Returns a zero-terminated array of the struct argp_option that the user may give to the command, or to any
 * command if that is NULL. */
GArray *options_for_command(const struct command *command);

/* Returns the option that `word` names, as in "--ranks", "--ranks=1" or "-o", or else NULL. */
const struct argp_option *options_find(const GArray *options, const char *word);

static inline bool option_is_for(const struct argp_option *option, const struct command *command)
{
    return option->key < KEY(1) || (BIT(option->key) & command->accepts);
}

static inline bool option_needs_value(const struct argp_option *option)
{
    return option->arg && !(option->flags & OPTION_ARG_OPTIONAL);
}

/* The options of all commands. Parsing, --help and completion all read them from here. */
#pragma once

#include "cli/args.h"

#include <argp.h>

/* An option's key is the number of its bit in enum command_flags, moved past the characters. */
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

/* It ends with zeros. */
extern const struct argp_option all_options[];

/* By enum colour_choice, up to a NULL. */
extern const char *const colour_choices[];

/* Of struct argp_option, with zeros at the end: those that the user may give the command, or any for NULL. */
GArray *options_for_command(const struct command *command);

/* The option that `word` names, as in "--ranks" or "--ranks=1" or "-o", or NULL. */
const struct argp_option *options_find(const GArray *options, const char *word);

static inline bool option_is_for(const struct argp_option *option, const struct command *command)
{
    return option->key < KEY(1) || (BIT(option->key) & command->accepts);
}

static inline bool option_needs_value(const struct argp_option *option)
{
    return option->arg && !(option->flags & OPTION_ARG_OPTIONAL);
}

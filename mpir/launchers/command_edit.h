/* A launcher's command line and environment, edited so that some variables reach every rank. */
#pragma once

#include "common/cleanup.h"

#include <glib.h>
#include <stdbool.h>

/* `value` goes in front of what the variable, a list with colons between its items, holds for the user. */
struct env_addition {
    const char *name;
    const char *value;
};

struct command_edit {
    GPtrArray *words; /* with a NULL after the last */
    GStrv environment;
    const struct env_addition *additions; /* up to one without a name */
    guint launcher; /* the index of the word that names a launcher, or of the NULL */
};

/* No value may hold a character that a shell or a list of options would treat specially. */
struct command_edit *command_edit_new(char *const *words, const struct env_addition *additions);
void command_edit_free(struct command_edit *command);
DEFINE_SCOPED(command_edit)

/* The rest is for the launchers. */

struct option_word {
    guint index;
    guint program; /* counts the colons before it, as in `a : b` */
    const char *name; /* interned; without dashes, and without any "=VALUE" */
    guint value; /* the index of the word in which its value begins */
    size_t value_offset;
};

/* Of struct option_word: the launcher's own options, not its programs'. The caller frees the array. */
GArray *command_edit_options(const struct command_edit *command);

/* From the option's value to the end of that word; empty when the command line ends first. */
const char *command_edit_value(const struct command_edit *command, const struct option_word *option);

/* The word after that, as in `--mca NAME VALUE`; or empty. */
const char *command_edit_second_value(const struct command_edit *command, const struct option_word *option);

/* Keeps the first `offset` bytes of a word, and takes `text` for the rest. */
void command_edit_replace(struct command_edit *command, guint index, size_t offset, char *text);

/* `value` with the addition for `name`, if there is one. The caller frees the result. */
char *command_edit_extend(const struct command_edit *command, const char *name, const char *value);

/* The same for each NAME=VALUE in a list. With a NULL separator, the list has one item. */
char *command_edit_extend_list(const struct command_edit *command, const char *list, const char *separator);

/* Whether the list has NAME or NAME=VALUE between its commas. */
bool list_has_name(const char *list, const char *name);

bool is_shell_safe(const char *text);

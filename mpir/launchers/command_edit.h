/* Edits a launcher's command line and environment so that some variables reach every rank. */
#pragma once

#include "common/cleanup.h"

#include <glib.h>
#include <stdbool.h>

/* The variable is a list with colons between its items. `value` goes in front of the user's items. */
struct env_addition {
    const char *name;
    const char *value;
};

struct command_edit {
    GPtrArray *words; /* ends in NULL */
    GStrv environment;
    const struct env_addition *additions; /* ends in one without a name */
    guint launcher; /* the index of the word that names a launcher, or else of the final NULL */
};

/* Returns the edited command. Each addition's value must pass is_shell_safe(). */
struct command_edit *command_edit_new(char *const *words, const struct env_addition *additions);
void command_edit_free(struct command_edit *command);
DEFINE_SCOPED(command_edit)

/* Whether the text has no character that a shell or a list of options would treat specially. */
bool is_shell_safe(const char *text);

/* The rest is for each launcher's forward_env. */

/* The strings are interned, and are empty where the command line ends first. */
struct option_word {
    guint index;
    guint program; /* the number of colons before it, as in `mpiexec a : b` */
    const char *name; /* without dashes, and without any "=VALUE" */
    const char *value; /* what follows the '=', or else the next word */
    const char *second_value; /* the word after that, as in `--mca NAME VALUE` */
    guint value_index; /* of the word in which `value` begins */
};

/* Returns a new array of struct option_word: the launcher's own options, not those of its programs. */
GArray *command_edit_options(const struct command_edit *command);

/* These replace one of an option's values with `text`, and free `text`. */
void command_edit_set_value(struct command_edit *command, const struct option_word *option, char *text);
void command_edit_set_second_value(struct command_edit *command, const struct option_word *option,
                                   char *text);

/* Returns a copy of `value` with the addition for `name` in front, if there is one. */
char *command_edit_extend(const struct command_edit *command, const char *name, const char *value);

/* Does the same for each NAME=VALUE in a list. With a NULL separator, the list is a single item. */
char *command_edit_extend_list(const struct command_edit *command, const char *list, const char *separator);

/* Whether a list with commas between its items has NAME or NAME=VALUE. */
bool list_has_name(const char *list, const char *name);

#include "mpir/launchers/command_edit.h"

#include "mpir/launchers/launcher.h"

#include <unistd.h>

static const char *word_at(const struct command_edit *command, guint index)
{
    return index < command->words->len ? command->words->pdata[index] : NULL;
}

bool is_shell_safe(const char *text)
{
    for (; *text; text++)
        if (!g_ascii_isalnum(*text) && !strchr("_./+@:=-", *text) && !(*text & 0x80))
            return false;
    return true;
}

bool list_has_name(const char *list, const char *name)
{
    g_auto(GStrv) items = g_strsplit(list, ",", -1);
    return g_strv_contains((const char **)items, name) || g_environ_getenv(items, name);
}

char *command_edit_extend(const struct command_edit *command, const char *name, const char *value)
{
    for (const struct env_addition *addition = command->additions; addition->name; addition++) {
        if (!g_str_equal(addition->name, name))
            continue;
        g_auto(GStrv) items = g_strsplit(value, ":", -1);
        if (!g_strv_contains((const char **)items, addition->value))
            return g_strconcat(addition->value, *value ? ":" : "", value, NULL);
    }
    return g_strdup(value);
}

static char *extend_assignment(const struct command_edit *command, const char *assignment)
{
    g_auto(GStrv) sides = g_strsplit(assignment, "=", 2);
    if (g_strv_length(sides) < 2)
        return g_strdup(assignment);
    g_autofree char *value = command_edit_extend(command, sides[0], sides[1]);
    return g_strconcat(sides[0], "=", value, NULL);
}

char *command_edit_extend_list(const struct command_edit *command, const char *list, const char *separator)
{
    if (!separator)
        return extend_assignment(command, list);
    g_auto(GStrv) items = g_strsplit(list, separator, -1);
    for (char **item = items; *item; item++) {
        g_autofree char *before = *item;
        *item = extend_assignment(command, before);
    }
    return g_strjoinv(separator, items);
}

/* Replaces all but the first `offset` bytes of a word, if there is such a word. */
static void replace_word(struct command_edit *command, guint index, size_t offset, char *text)
{
    g_autofree char *before = (char *)word_at(command, index);
    if (before)
        command->words->pdata[index] = g_strdup_printf("%.*s%s", (int)offset, before, text);
    g_free(text);
}

void command_edit_set_value(struct command_edit *command, const struct option_word *option, char *text)
{
    size_t offset =
        option->value_index == option->index ? strcspn(word_at(command, option->index), "=") + 1 : 0;
    replace_word(command, option->value_index, offset, text);
}

void command_edit_set_second_value(struct command_edit *command, const struct option_word *option, char *text)
{
    replace_word(command, option->value_index + 1, 0, text);
}

static bool is_program_path(const char *word)
{
    return strchr(word, '/') && g_file_test(word, G_FILE_TEST_IS_REGULAR) && access(word, X_OK) == 0;
}

/* Launchers have hundreds of options. Most take one value or none, and the next word shows which. */
static guint index_after(const struct option_word *option)
{
    const char *value = option->value;
    bool is_variable = g_str_equal(option->name, "env") || g_str_equal(option->name, "genv");
    if (g_str_has_suffix(option->name, "mca") || (is_variable && !strchr(value, '=')))
        return option->value_index + 2;
    bool has_value = option->value_index == option->index || !(value[0] == '-' || is_program_path(value));
    return option->value_index + has_value;
}

GArray *command_edit_options(const struct command_edit *command)
{
    GArray *options = g_array_new(FALSE, FALSE, sizeof(struct option_word));
    guint program = 0;
    bool in_program = false;
    const char *word;
    for (guint index = command->launcher + 1; (word = word_at(command, index));) {
        if (g_str_equal(word, ":")) {
            program++;
            in_program = false;
            index++;
        } else if (in_program || word[0] != '-' || g_str_equal(word, "--")) {
            in_program = true;
            index++;
        } else {
            const char *start = word + strspn(word, "-"), *equals = strchr(word, '=');
            g_autofree char *name = g_strndup(start, strcspn(start, "="));
            struct option_word option = { index, program, g_intern_string(name),
                                          .value_index = index + !equals };
            option.value = g_intern_string(equals ? equals + 1 : word_at(command, index + 1) ?: "");
            option.second_value = g_intern_string(word_at(command, option.value_index + 1) ?: "");
            g_array_append_val(options, option);
            index = !equals && g_str_equal(option.value, ":") ? index + 1 : index_after(&option);
        }
    }
    return options;
}

static bool basename_matches(const char *word, const char *pattern)
{
    g_autofree char *name = g_path_get_basename(word);
    return g_regex_match_simple(pattern, name, G_REGEX_RAW, 0);
}

/* The launcher may follow a command such as nice or timeout. */
static guint find_launcher(const struct command_edit *command)
{
    guint index = 0;
    for (const char *word; (word = word_at(command, index)); index++) {
        for (const struct launcher *const *launcher = launchers; *launcher; launcher++)
            if (basename_matches(word, (*launcher)->command_pattern))
                return index;
    }
    return index;
}

/* Handles commands such as `mpiexec env LD_PRELOAD=mine.so ./app`. */
static void extend_env_commands(struct command_edit *command)
{
    bool after_env = false;
    const char *word;
    for (guint index = 0; (word = word_at(command, index)); index++) {
        if (after_env && strchr(word, '='))
            replace_word(command, index, 0, extend_assignment(command, word));
        else
            after_env = basename_matches(word, "^env$");
    }
}

struct command_edit *command_edit_new(char *const *words, const struct env_addition *additions)
{
    struct command_edit *command = g_new(struct command_edit, 1);
    *command = (struct command_edit){ g_ptr_array_new_with_free_func(g_free), g_get_environ(), additions, 0 };
    for (; *words; words++)
        g_ptr_array_add(command->words, g_strdup(*words));
    g_ptr_array_add(command->words, NULL);
    if (!additions->name)
        return command;
    for (; additions->name; additions++) {
        g_autofree char *value =
            command_edit_extend(command, additions->name, g_getenv(additions->name) ?: "");
        command->environment = g_environ_setenv(command->environment, additions->name, value, TRUE);
    }
    command->launcher = find_launcher(command);
    extend_env_commands(command);
    /* Several launchers are called mpiexec, and a script may run any. Each edits only its own options. */
    for (const struct launcher *const *launcher = launchers; *launcher; launcher++)
        (*launcher)->forward_env(command);
    return command;
}

void command_edit_free(struct command_edit *command)
{
    g_ptr_array_unref(command->words);
    g_strfreev(command->environment);
    g_free(command);
}

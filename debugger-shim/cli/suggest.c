#include "cli/suggest.h"

#include "cli/help.h"
#include "cli/options.h"
#include "common/foreach.h"

enum { LONGEST_WORD = 24, LETTERS_PER_EDIT = 3, SHORTEST_PREFIX = 2 };

/* Counts the letters that were added, dropped, changed or swapped. GLib has no such function. */
static size_t edit_distance(const char *typed, const char *meant)
{
    size_t rows = strlen(typed), columns = strlen(meant), distance[LONGEST_WORD + 1][LONGEST_WORD + 1];
    if (rows > LONGEST_WORD || columns > LONGEST_WORD)
        return SIZE_MAX;
    for (size_t i = 0; i <= rows; i++) {
        for (size_t j = 0; j <= columns; j++) {
            distance[i][j] = i + j;
            if (i > 0 && j > 0)
                distance[i][j] = MIN(MIN(distance[i - 1][j], distance[i][j - 1]) + 1,
                                     distance[i - 1][j - 1] + (typed[i - 1] != meant[j - 1]));
            if (i > 1 && j > 1 && typed[i - 1] == meant[j - 2] && typed[i - 2] == meant[j - 1])
                distance[i][j] = MIN(distance[i][j], distance[i - 2][j - 2] + 1);
        }
    }
    return distance[rows][columns];
}

/* Returns NULL if no name is close. */
static const char *closest_name(const char *word, const char *const *names)
{
    g_autofree char *typed = g_ascii_strdown(word, -1);
    const char *best = NULL;
    size_t least = strlen(typed) / LETTERS_PER_EDIT + 1;
    for (; *names; names++) {
        bool begins = strlen(typed) >= SHORTEST_PREFIX && g_str_has_prefix(*names, typed);
        size_t distance = begins ? 0 : edit_distance(typed, *names);
        if (distance < least) {
            least = distance;
            best = *names;
        }
    }
    return best;
}

char *suggest_command(const char *word)
{
    static const char *const launchers[] = { "mpiexec", "mpirun", "srun", "orterun", "prterun" };
    for (size_t i = 0; i < G_N_ELEMENTS(launchers); i++)
        if (g_str_has_prefix(word, launchers[i]))
            return g_strdup_printf("to start a job, write `mpiwhy run -- %s ...`", word);
    g_autofree const char **names = help_command_names();
    const char *meant = closest_name(word, names);
    if (meant)
        return g_strdup_printf("did you mean `mpiwhy %s`?", meant);
    return g_str_equal(word, "version") ? g_strdup("did you mean `mpiwhy --version`?") : NULL;
}

static char *refer_to_help(const struct command *command)
{
    return g_strdup_printf("`mpiwhy %s --help` lists the options", (command ?: commands)->name);
}

static char *unknown_option(const struct command *command, const char *word, const char *name)
{
    g_autoptr(GArray) options = options_for_command(command);
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    FOR_EACH (const struct argp_option, option, options)
        g_ptr_array_add(names, (char *)option->name);
    g_ptr_array_add(names, NULL);
    const char *meant = closest_name(name, (const char **)names->pdata);
    g_autofree char *advice =
        meant ? g_strdup_printf("did you mean --%s?", meant)
        : command && (command->accepts & TAKES_LAUNCHER)
            ? g_strdup("the launcher's options follow it, as in `mpiwhy run -- mpiexec -n 4 ./app`")
        : command && (command->accepts & TAKES_WORDS) ? g_strdup("gdb's options follow `--`")
                                                      : refer_to_help(command);
    return g_strdup_printf("there is no option %s; %s", word, advice);
}

char *suggest_for_bad_option(const struct command *command, const char *word)
{
    g_autofree char *spelled = g_strndup(word, strcspn(word, "="));
    const char *name = spelled + strspn(spelled, "-");
    g_autoptr(GArray) options = options_for_command(NULL);
    const struct argp_option *option = options_find(options, spelled);
    g_autoptr(GString) matches = g_string_new(NULL);
    unsigned match_count = option != NULL;
    if (!option && *name && name == spelled + 2) {
        FOR_EACH (const struct argp_option, each, options) {
            if (g_str_has_prefix(each->name, name)) {
                g_string_append_printf(matches, "%s--%s", match_count++ ? " or " : "", each->name);
                option = each;
            }
        }
    }
    if (!option)
        return unknown_option(command, spelled, name);
    if (match_count > 1)
        return g_strdup_printf("%s could be %s; write it out", spelled, matches->str);
    return option->arg
               ? g_strdup_printf("%s needs a value; write `--%s %s`", spelled, option->name, option->arg)
               : g_strdup_printf("%s takes no value; write `--%s` alone", spelled, option->name);
}

char *suggest_for_foreign_option(const struct command *command, const char *name, unsigned bit)
{
    g_autoptr(GString) accepting = g_string_new(NULL);
    for (const struct command *other = commands; other->name; other++)
        if (other->accepts & bit)
            g_string_append_printf(accepting, "%s%s", accepting->len ? ", " : "", other->name);
    g_autofree char *pointer = refer_to_help(command);
    return g_strdup_printf("`mpiwhy %s` has no --%s, which is for %s; %s", command->name, name,
                           accepting->str, pointer);
}

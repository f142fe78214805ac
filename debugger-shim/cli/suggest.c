#include "cli/suggest.h"

#include "cli/help.h"
#include "cli/options.h"
#include "common/array.h"

enum { LONGEST_WORD = 24, LETTERS_FOR_EACH_SLIP = 3, SHORTEST_PREFIX = 2 };

/* Letters added, dropped, changed or swapped. */
static size_t count_slips(const char *typed, const char *meant)
{
    size_t rows = strlen(typed), columns = strlen(meant), slips[LONGEST_WORD + 1][LONGEST_WORD + 1];
    if (rows > LONGEST_WORD || columns > LONGEST_WORD)
        return SIZE_MAX;
    for (size_t i = 0; i <= rows; i++) {
        for (size_t j = 0; j <= columns; j++) {
            slips[i][j] = i + j;
            if (i > 0 && j > 0)
                slips[i][j] = MIN(MIN(slips[i - 1][j], slips[i][j - 1]) + 1,
                                  slips[i - 1][j - 1] + (typed[i - 1] != meant[j - 1]));
            if (i > 1 && j > 1 && typed[i - 1] == meant[j - 2] && typed[i - 2] == meant[j - 1])
                slips[i][j] = MIN(slips[i][j], slips[i - 2][j - 2] + 1);
        }
    }
    return slips[rows][columns];
}

/* NULL when none is near. */
static const char *nearest(const char *word, const char *const *names)
{
    g_autofree char *typed = g_ascii_strdown(word, -1);
    const char *best = NULL;
    size_t fewest = strlen(typed) / LETTERS_FOR_EACH_SLIP + 1;
    for (; *names; names++) {
        bool begins = strlen(typed) >= SHORTEST_PREFIX && g_str_has_prefix(*names, typed);
        size_t slips = begins ? 0 : count_slips(typed, *names);
        if (slips < fewest) {
            fewest = slips;
            best = *names;
        }
    }
    return best;
}

char *mistake_cure_for_command(const char *word)
{
    static const char *const launchers[] = { "mpiexec", "mpirun", "srun", "orterun", "prterun" };
    for (size_t i = 0; i < G_N_ELEMENTS(launchers); i++)
        if (g_str_has_prefix(word, launchers[i]))
            return g_strdup_printf("to start a job, write `mpiwhy run -- %s ...`", word);
    g_autofree const char **names = help_command_names();
    const char *meant = nearest(word, names);
    if (meant)
        return g_strdup_printf("did you mean `mpiwhy %s`?", meant);
    return g_str_equal(word, "version") ? g_strdup("did you mean `mpiwhy --version`?") : NULL;
}

static char *pointer_to_help(const struct command *command)
{
    return g_strdup_printf("`mpiwhy %s --help` lists the options", (command ?: commands)->name);
}

static char *unknown_option(const struct command *command, const char *word, const char *name)
{
    g_autoptr(GArray) options = options_of(command);
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    FOR_EACH (const struct argp_option, option, options)
        g_ptr_array_add(names, (char *)option->name);
    g_ptr_array_add(names, NULL);
    const char *meant = nearest(name, (const char **)names->pdata);
    g_autofree char *cure =
        meant ? g_strdup_printf("did you mean --%s?", meant)
        : command && (command->accepts & TAKES_LAUNCHER)
            ? g_strdup("the launcher's options follow it, as in `mpiwhy run -- mpiexec -n 4 ./app`")
        : command && (command->accepts & TAKES_WORDS) ? g_strdup("gdb's options follow `--`")
                                                      : pointer_to_help(command);
    return g_strdup_printf("there is no option %s; %s", word, cure);
}

char *mistake_in_option(const struct command *command, const char *word)
{
    g_autofree char *spelled = g_strndup(word, strcspn(word, "="));
    const char *name = spelled + strspn(spelled, "-");
    g_autoptr(GArray) options = options_of(NULL);
    const struct argp_option *option = option_named(options, spelled);
    g_autoptr(GString) fitting = g_string_new(NULL);
    unsigned fits = option != NULL;
    if (!option && *name && name == spelled + 2) {
        FOR_EACH (const struct argp_option, each, options) {
            if (g_str_has_prefix(each->name, name)) {
                g_string_append_printf(fitting, "%s--%s", fits++ ? " or " : "", each->name);
                option = each;
            }
        }
    }
    if (!option)
        return unknown_option(command, spelled, name);
    if (fits > 1)
        return g_strdup_printf("%s could be %s; write it out", spelled, fitting->str);
    return option->arg
               ? g_strdup_printf("%s needs a value; write `--%s %s`", spelled, option->name, option->arg)
               : g_strdup_printf("%s takes no value; write `--%s` alone", spelled, option->name);
}

char *mistake_of_command(const struct command *command, const char *name, unsigned bit)
{
    g_autoptr(GString) takers = g_string_new(NULL);
    for (const struct command *other = commands; other->name; other++)
        if (other->accepts & bit)
            g_string_append_printf(takers, "%s%s", takers->len ? ", " : "", other->name);
    g_autofree char *pointer = pointer_to_help(command);
    return g_strdup_printf("`mpiwhy %s` has no --%s, which is for %s; %s", command->name, name, takers->str,
                           pointer);
}

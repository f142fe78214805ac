#include "cli/args.h"

#include "cli/help.h"
#include "cli/options.h"
#include "cli/remote_option_parser.h"
#include "cli/suggest.h"
#include "cli/target.h"
#include "common/printable.h"
#include "snapshot/variable_path.h"

#include <unistd.h>

enum { DEFAULT_DATA_BYTES = 64, MAX_DATA_BYTES = 1 << 20, MAX_TIMEOUT_S = 1000000000 };

struct parse_state {
    struct cli_args *args;
    int next_word; /* the index of the first word that has not been parsed */
};

#define USAGE_ERROR(...) (print_warning(__VA_ARGS__), exit(argp_err_exit_status))

static G_NORETURN void exit_with_advice(char *advice)
{
    print_warning("%s", advice);
    g_free(advice);
    exit(argp_err_exit_status);
}

/* A mistyped command would be taken for a file, and the error would blame the options after it. */
static void check_first_word(const char *word)
{
    if (target_is_live(word) || access(word, F_OK) == 0)
        return;
    g_autofree char *advice = suggest_command(word);
    if (advice)
        USAGE_ERROR("'%s' is neither a command, a pid nor a file; %s", word, advice);
}

static _Noreturn void reject_argument(const struct cli_args *args, const char *argument)
{
    if ((args->given & OPT_DATA) && args->target && target_is_pid(args->target))
        USAGE_ERROR("'%s' is one argument too many; a number of bytes is written as in --data=16", argument);
    USAGE_ERROR("'%s' is one argument too many; see `mpiwhy %s --help`", argument, args->command->name);
}

static void add_variable(struct cli_args *args, const char *name)
{
    g_autoptr(GError) error = NULL;
    SCOPED(variable_path) *path = variable_path_parse(name, &error);
    if (!path)
        USAGE_ERROR("%s", error->message);
    args->variables = args->variables ?: g_ptr_array_new();
    g_ptr_array_add(args->variables, (char *)path->text);
}

/* The last word of `print x hang.json` could also be a member. With a target after it, it is one. */
static void reject_missing_file(const char *word)
{
    if (g_regex_match_simple("\\.(json|core|snap|snapshot|dump|txt|log|out|dat|gz|bz2|xz|zst)$", word, 0, 0))
        USAGE_ERROR(
            "there is no snapshot or core file '%s'; if that is a variable, give the job's pid after it",
            word);
}

static void parse_argument(struct cli_args *args, char *argument, struct argp_state *state)
{
    if (!args->command) {
        const struct command *named = command_find(argument);
        args->command = named ?: commands;
        if (args->command->accepts & TAKES_LAUNCHER)
            argp_err_exit_status = EXIT_STARTER_FAILED;
        args->command_word = named ? argument : NULL;
        if (named)
            return;
        check_first_word(argument);
    }
    if (args->command->accepts & (state->quoted ? TAKES_LAUNCHER | TAKES_WORDS : TAKES_LAUNCHER)) {
        args->words = &state->argv[state->next - 1];
        state->next = state->argc;
    } else if ((args->command->accepts & TAKES_NAMES) && !target_is_likely(argument)) {
        add_variable(args, argument);
        return;
    } else if (!args->target && (args->command->accepts & (TAKES_TARGET | TAKES_TOPIC))) {
        args->target = argument;
        if ((args->command->accepts & TAKES_FILES) && !target_is_live(argument))
            args->files = g_ptr_array_new();
    } else if (!args->files) {
        reject_argument(args, argument);
    }
    if (args->files)
        g_ptr_array_add(args->files, argument);
}

static size_t parse_data_bytes(const char *argument)
{
    guint64 bytes = DEFAULT_DATA_BYTES;
    if (argument && !g_ascii_string_to_unsigned(argument, 10, 1, MAX_DATA_BYTES, &bytes, NULL))
        USAGE_ERROR("--data cannot be '%s'; give a number of bytes from 1 to %d", argument, MAX_DATA_BYTES);
    return bytes;
}

static double parse_timeout(const char *argument)
{
    char *end;
    double seconds = g_ascii_strtod(argument, &end);
    if (*end || !(seconds > 0 && seconds <= MAX_TIMEOUT_S))
        USAGE_ERROR("--timeout cannot be '%s'; give a number of seconds above 0, up to %d", argument,
                    MAX_TIMEOUT_S);
    return seconds;
}

static const rankset *parse_ranks(const char *argument)
{
    g_autoptr(GError) error = NULL;
    const rankset *ranks = rankset_parse(argument, &error);
    if (!ranks)
        USAGE_ERROR("%s", error->message);
    return ranks;
}

static const char *parse_dll(const char *path)
{
    if (access(path, R_OK) != 0)
        USAGE_ERROR("cannot read the DLL %s: %s; check the path given to --dll", path, g_strerror(errno));
    return g_canonicalize_filename(path, NULL);
}

static enum colour_choice parse_colour(const char *argument)
{
    for (enum colour_choice choice = 0; colour_choices[choice]; choice++)
        if (g_str_equal(colour_choices[choice], argument))
            return choice;
    USAGE_ERROR("--color cannot be '%s'; give always, never or auto", argument);
}

static void check_output_format(unsigned given)
{
    if (__builtin_popcount(given & (OPT_JSON | OPT_DOT | OPT_HTML)) > 1)
        USAGE_ERROR("a report has one format; give only one of --json, --dot and --html");
    if (!(given & OPT_HTML) && (given & OPT_DATA))
        USAGE_ERROR(
            "`mpiwhy diagnose` has no --data without --html; `mpiwhy queues --data` shows the messages");
    if ((given & OPT_COST) && (given & (OPT_DOT | OPT_HTML)))
        USAGE_ERROR("--dot and --html do not show --cost; use it with the text report or with --json");
}

static void check_combination(struct cli_args *args)
{
    args->command = args->command ?: commands;
    for (const struct argp_option *option = all_options; option->key; option++)
        if (!option_is_for(option, args->command) && (BIT(option->key) & args->given))
            exit_with_advice(suggest_for_foreign_option(args->command, option->name, BIT(option->key)));
    if (args->command->accepts & OPT_HTML)
        check_output_format(args->given);
    if ((args->command->accepts & TAKES_LAUNCHER) && !args->words)
        USAGE_ERROR("there is no command to run; try `mpiwhy run -- mpiexec -n 4 ./app`");
    if ((args->command->accepts & OPT_OUTPUT) && !args->output)
        USAGE_ERROR("there is no file to save in; add `-o FILE`");
    if ((args->command->accepts & TAKES_NAMES) && !args->variables)
        USAGE_ERROR("there is no variable to print; give its name, as in `mpiwhy print step`");
    if ((args->command->accepts & TAKES_NAMES) && !args->target && args->variables->len > 1)
        reject_missing_file(args->variables->pdata[args->variables->len - 1]);
    if (args->files)
        g_ptr_array_add(args->files, NULL);
    if (args->variables)
        g_ptr_array_add(args->variables, NULL);
}

static void parse_option_value(struct cli_args *args, unsigned option, const char *value)
{
    switch (option) {
    case OPT_RANKS:
        args->report.ranks = parse_ranks(value);
        break;
    case OPT_DATA:
        args->reader.data_bytes = parse_data_bytes(value);
        break;
    case OPT_DLL:
        args->reader.dll = parse_dll(value);
        break;
    case OPT_TIMEOUT:
        args->watch.timeout = parse_timeout(value);
        break;
    case OPT_SAVE:
        args->watch.save = value;
        break;
    case OPT_EVENTS:
        args->watch.events = value;
        break;
    case OPT_COLOUR:
        args->colour = parse_colour(value);
        break;
    case OPT_VARIABLE:
        add_variable(args, value);
        break;
    case OPT_OUTPUT:
        args->output = value;
        break;
    default:
        break;
    }
}

static error_t parse(int key, char *argument, struct argp_state *state)
{
    struct parse_state *parser = state->input;
    switch (key) {
    case ARGP_KEY_ARG:
        parse_argument(parser->args, argument, state);
        break;
    case ARGP_KEY_END:
        check_combination(parser->args);
        remote_option_parse_variables(&parser->args->remote);
        break;
    case ARGP_KEY_ERROR:
        exit_with_advice(suggest_for_bad_option(parser->args->command, state->argv[parser->next_word]));
    case KEY_HELP:
    case KEY_QUESTION_MARK:
    case KEY_USAGE:
        help_print(parser->args->command ?: command_find(state->argv[state->next] ?: ""));
        exit(EXIT_OK);
    case KEY_VERSION:
        puts(PACKAGE_STRING);
        exit(EXIT_OK);
    case KEY_VIA:
    case KEY_AGENT:
    case KEY_NODE_TIMEOUT:
        remote_option_parse(&parser->args->remote, key, argument);
        break;
    case KEY_OUTPUT:
        return parse(KEY(OPT_OUTPUT), argument, state);
    default:
        if (key < KEY(1) || key > KEY(OPT_FOR_STARTER))
            return ARGP_ERR_UNKNOWN;
        parser->args->given |= BIT(key);
        parse_option_value(parser->args, BIT(key), argument);
    }
    parser->next_word = state->next;
    return 0;
}

void args_parse(int argc, char **argv, struct cli_args *ret)
{
    const struct argp argp = { .options = all_options, .parser = parse };
    *ret = (struct cli_args){ .report.out = stdout, .arguments = argv + 1 };
    argp_err_exit_status = EXIT_ERROR;
    argp_parse(&argp, argc, argv, ARGP_IN_ORDER | ARGP_NO_HELP | ARGP_NO_ERRS, NULL,
               &(struct parse_state){ .args = ret, .next_word = 1 });
    ret->report.json = ret->given & OPT_JSON;
    ret->report.all = ret->given & OPT_ALL;
    ret->report.data = ret->given & OPT_DATA;
    ret->report.cost = ret->given & OPT_COST;
    ret->watch.kill = ret->given & OPT_KILL;
    ret->reader.trust = ret->remote.trust = ret->given & OPT_TRUST;
    ret->report.colour = colour_is_enabled(stdout, ret->colour);
}

#include "cli/request.h"

#include "cli/help.h"
#include "cli/options.h"
#include "cli/remote_option_parser.h"
#include "cli/suggest.h"
#include "cli/target.h"
#include "common/printable.h"

#include <unistd.h>

enum { DEFAULT_DATA_BYTES = 64, MAX_DATA_BYTES = 1 << 20 };

enum { MAX_TIMEOUT_S = 1000000000 };

struct parsing {
    struct request *request;
    unsigned given;
    int next_word; /* the first that has not been taken */
};

#define REFUSE(...) (print_warning(__VA_ARGS__), exit(argp_err_exit_status))

/* A mistyped command would otherwise pass for a file, and the complaint be about the options after it. */
static void check_first_word(const char *word)
{
    if (target_is_live(word) || access(word, F_OK) == 0)
        return;
    g_autofree char *cure = mistake_cure_for_command(word);
    if (cure)
        REFUSE("'%s' is neither a command, a pid nor a file; %s", word, cure);
}

static _Noreturn void refuse_argument(const struct request *request, const char *argument)
{
    if (request->report.data && request->target && target_is_pid(request->target))
        REFUSE("'%s' is one argument too many; a number of bytes is written as in --data=16", argument);
    REFUSE("'%s' is one argument too many; see `mpiwhy %s --help`", argument, request->command->name);
}

static void take_argument(struct request *request, char *argument, struct argp_state *state)
{
    if (!request->command) {
        const struct command *named = command_named(argument);
        request->command = named ?: commands;
        if (request->command->accepts & TAKES_LAUNCHER)
            argp_err_exit_status = EXIT_STARTER_FAILED;
        request->command_word = named ? argument : NULL;
        if (named)
            return;
        check_first_word(argument);
    }
    if (request->command->accepts & (state->quoted ? TAKES_LAUNCHER | TAKES_WORDS : TAKES_LAUNCHER)) {
        request->words = &state->argv[state->next - 1];
        state->next = state->argc;
    } else if (!request->target && (request->command->accepts & (TAKES_TARGET | TAKES_TOPIC))) {
        request->target = argument;
        if ((request->command->accepts & TAKES_FILES) && !target_is_live(argument))
            request->files = g_ptr_array_new();
    } else if (!request->files) {
        refuse_argument(request, argument);
    }
    if (request->files)
        g_ptr_array_add(request->files, argument);
}

static size_t parse_data_bytes(const char *argument)
{
    guint64 bytes = DEFAULT_DATA_BYTES;
    if (argument && !g_ascii_string_to_unsigned(argument, 10, 1, MAX_DATA_BYTES, &bytes, NULL))
        REFUSE("--data cannot be '%s'; give a number of bytes from 1 to %d", argument, MAX_DATA_BYTES);
    return bytes;
}

static double parse_timeout(const char *argument)
{
    char *end;
    double seconds = g_ascii_strtod(argument, &end);
    if (*end || !(seconds > 0 && seconds <= MAX_TIMEOUT_S))
        REFUSE("--timeout cannot be '%s'; give a number of seconds above 0, up to %d", argument,
               MAX_TIMEOUT_S);
    return seconds;
}

static const rankset *parse_ranks(const char *argument)
{
    g_autoptr(GError) error = NULL;
    const rankset *ranks = rankset_parse(argument, &error);
    if (!ranks)
        REFUSE("%s", error->message);
    return ranks;
}

static const char *parse_dll(const char *path)
{
    if (access(path, R_OK) != 0)
        REFUSE("cannot read the DLL %s: %s; check the path given to --dll", path, g_strerror(errno));
    return g_canonicalize_filename(path, NULL);
}

static enum colour_choice parse_colour(const char *argument)
{
    for (enum colour_choice choice = 0; colour_choices[choice]; choice++)
        if (g_str_equal(colour_choices[choice], argument))
            return choice;
    REFUSE("--color cannot be '%s'; give always, never or auto", argument);
}

static void check_form(const struct request *request)
{
    if (request->report.json + request->dot + request->html > 1)
        REFUSE("a report has one form; give only one of --json, --dot and --html");
    if (!request->html && request->no_source)
        REFUSE("`mpiwhy diagnose` has no --no-source without --html; only the page quotes source code");
    if (!request->html && request->report.data)
        REFUSE("`mpiwhy diagnose` has no --data without --html; `mpiwhy queues --data` shows the messages");
    if (request->report.cost && (request->dot || request->html))
        REFUSE("a picture has no place for --cost; use it with the text or with --json");
}

static void check_whole(const struct parsing *parsing)
{
    struct request *request = parsing->request;
    request->command = request->command ?: commands;
    for (const struct argp_option *option = all_options; option->key; option++)
        if (!option_is_for(option, request->command) && (BIT(option->key) & parsing->given))
            REFUSE("%s", mistake_of_command(request->command, option->name, BIT(option->key)));
    if (request->command->accepts & TAKES_HTML)
        check_form(request);
    if ((request->command->accepts & TAKES_LAUNCHER) && !request->words)
        REFUSE("there is no command to run; try `mpiwhy run -- mpiexec -n 4 ./app`");
    if ((request->command->accepts & TAKES_OUTPUT) && !request->output)
        REFUSE("there is no file to save in; add `-o FILE`");
    if (request->files)
        g_ptr_array_add(request->files, NULL);
}

static bool take_option(struct request *request, int key, const char *argument)
{
    switch (key) {
    case KEY(TAKES_JSON):
        request->report.json = true;
        break;
    case KEY(TAKES_DOT):
        request->dot = true;
        break;
    case KEY(TAKES_HTML):
        request->html = true;
        break;
    case KEY(TAKES_NO_SOURCE):
        request->no_source = true;
        break;
    case KEY(TAKES_RANKS):
        request->report.ranks = parse_ranks(argument);
        break;
    case KEY(TAKES_ALL):
        request->report.all = true;
        break;
    case KEY(TAKES_DATA):
        request->reader.data_bytes = parse_data_bytes(argument);
        request->report.data = true;
        break;
    case KEY(TAKES_COST):
        request->report.cost = true;
        break;
    case KEY(TAKES_DLL):
        request->reader.dll = parse_dll(argument);
        break;
    case KEY(TAKES_TRUST):
        request->reader.trust = request->remote.trust = true;
        break;
    case KEY(TAKES_TIMEOUT):
        request->watch.timeout = parse_timeout(argument);
        break;
    case KEY(TAKES_KILL):
        request->watch.kill = true;
        break;
    case KEY(TAKES_SAVE):
        request->watch.save = argument;
        break;
    case KEY(TAKES_EVENTS):
        request->watch.events = argument;
        break;
    case KEY(TAKES_FOR_STARTER):
        request->for_starter = true;
        break;
    case KEY(TAKES_COLOUR):
        request->colour = parse_colour(argument);
        break;
    case KEY(TAKES_OUTPUT):
        request->output = argument;
        break;
    default:
        return false;
    }
    return true;
}

static error_t parse(int key, char *argument, struct argp_state *state)
{
    struct parsing *parsing = state->input;
    switch (key) {
    case ARGP_KEY_ARG:
        take_argument(parsing->request, argument, state);
        break;
    case ARGP_KEY_END:
        check_whole(parsing);
        remote_option_parse_variables(&parsing->request->remote);
        break;
    case ARGP_KEY_ERROR:
        REFUSE("%s", mistake_in_option(parsing->request->command, state->argv[parsing->next_word]));
    case KEY_HELP:
    case KEY_OLD_HELP:
    case KEY_USAGE:
        help_print(parsing->request->command ?: command_named(state->argv[state->next] ?: ""));
        exit(EXIT_FINE);
    case KEY_VERSION:
        puts(PACKAGE_STRING);
        exit(EXIT_FINE);
    case KEY_VIA:
    case KEY_AGENT:
    case KEY_NODE_TIMEOUT:
        remote_option_parse(&parsing->request->remote, key, argument);
        break;
    case KEY_OUTPUT:
        return parse(KEY(TAKES_OUTPUT), argument, state);
    default:
        if (!take_option(parsing->request, key, argument))
            return ARGP_ERR_UNKNOWN;
        parsing->given |= BIT(key);
    }
    parsing->next_word = state->next;
    return 0;
}

void request_parse(int argc, char **argv, struct request *ret)
{
    const struct argp argp = { .options = all_options, .parser = parse };
    *ret = (struct request){ .report.out = stdout, .arguments = argv + 1 };
    argp_err_exit_status = EXIT_TROUBLE;
    argp_parse(&argp, argc, argv, ARGP_IN_ORDER | ARGP_NO_HELP | ARGP_NO_ERRS, NULL,
               &(struct parsing){ .request = ret, .next_word = 1 });
    ret->report.colour = colour_is_enabled(stdout, ret->colour);
}

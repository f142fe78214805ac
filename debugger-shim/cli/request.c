#include "cli/request.h"

#include "cli/reach.h"
#include "cli/target.h"
#include "common/text.h"

#include <argp.h>
#include <unistd.h>

enum { DEFAULT_DATA_BYTES = 64, MAX_DATA_BYTES = 1 << 20 };

enum { MAX_TIMEOUT_S = 1000000000 };

/* An option's key is the number of its bit in enum accepted, moved past the characters. */
#define KEY(bit) (256 + __builtin_ctz(bit))
#define BIT(key) (1U << ((key)-KEY(1)))

const char *argp_program_version = PACKAGE_STRING;

static const struct argp_option options[] = {
    { "json", KEY(TAKES_JSON), NULL, 0, "Print JSON instead of text", 0 },
    { "dot", KEY(TAKES_DOT), NULL, 0, "With diagnose, print the wait-for graph for Graphviz", 0 },
    { "html", KEY(TAKES_HTML), NULL, 0, "With diagnose, print one web page that works offline", 0 },
    { "no-source", KEY(TAKES_NO_SOURCE), NULL, 0, "With --html, quote no source code", 0 },
    { "ranks", KEY(TAKES_RANKS), "SET", 0, "List only these ranks, such as 0,4-7", 0 },
    { "all", KEY(TAKES_ALL), NULL, 0, "List MPI's own messages, frames and threads too", 0 },
    { "data", KEY(TAKES_DATA), "BYTES", OPTION_ARG_OPTIONAL,
      "With queues, snapshot or --html, include the first BYTES (64) of each message", 0 },
    { "cost", KEY(TAKES_COST), NULL, 0, "With diagnose, tell for how long the ranks were held", 0 },
    { "dll", KEY(TAKES_DLL), "PATH", 0, "Read the queues with this message-queue DLL", 0 },
    { "trust", KEY(TAKES_TRUST), NULL, 0, "Run a job's DLL and libraries even if they are another user's",
      0 },
    { "timeout", KEY(TAKES_TIMEOUT), "SECONDS", 0,
      "With run or watch, report a stall after SECONDS (300) without progress", 0 },
    { "kill", KEY(TAKES_KILL), NULL, 0, "End the job on a deadlock, and on a stall if --timeout is given",
      0 },
    { "save", KEY(TAKES_SAVE), "FILE", 0, "With run or watch, save a snapshot of a hang in FILE", 0 },
    { "events", KEY(TAKES_EVENTS), "FILE", 0, "With run or watch, add events to FILE as JSON Lines", 0 },
    { "for-starter", KEY(TAKES_FOR_STARTER), NULL, OPTION_HIDDEN, NULL, 0 },
    { "output", KEY(TAKES_OUTPUT), "FILE", 0, "With snapshot, the file to save in", 0 },
    { NULL, 'o', NULL, OPTION_ALIAS, NULL, 0 },
    { 0 },
};

static const char usage[] = "[COMMAND] [TARGET]\nsnapshot [TARGET] -o FILE\nrun [OPTION...] -- LAUNCHER "
                            "[ARGUMENT...]\ngdb [TARGET] [-- GDB-ARGUMENT...]";

static const char help[] =
    "Tells you why your MPI job hangs: which rank, which line, which message.\n\n"
    "Commands:\n"
    "  diagnose   The verdict and its causes (the default)\n"
    "  run        Start a job with the recorder, for the best diagnosis, and watch it\n"
    "  watch      Report a running job's hang when it happens\n"
    "  jobs       Your MPI jobs on this machine, and your Slurm steps\n"
    "  ranks      A job's process table\n"
    "  queues     Its send, receive and unexpected queues\n"
    "  stacks     All its stacks, merged into one tree\n"
    "  snapshot   Save a job in one file, to report on later or elsewhere\n"
    "  attach     Become the MPIR starter of a job that is already running\n"
    "  gdb        Start gdb on a job, with the mpi commands loaded\n"
    "  learn      Learn a job's, a program's or a library's queues in advance\n\n"
    "Options:\v"
    "TARGET is the pid of a job's starter, its launcher or any rank; slurm:JOB[.STEP]; a snapshot file; "
    "or the ranks' core files. Left out, it is your only job.\n\n"
    "diagnose and watch exit with 0 for a job that runs, and 1 for one that is deadlocked or stalled. "
    "A command that cannot do its job exits with 2. run exits as the launcher does, or with 124 after "
    "--kill.";

struct parsing {
    struct request *request;
    unsigned given;
};

#define REFUSE(...) (text_complain(__VA_ARGS__), exit(argp_err_exit_status))

static const struct command *find_command(const char *name)
{
    for (const struct command *command = commands; command->name; command++)
        if (g_str_equal(command->name, name))
            return command;
    return NULL;
}

static void take_argument(struct request *request, char *argument, struct argp_state *state)
{
    if (!request->command) {
        const struct command *named = find_command(argument);
        request->command = named ?: commands;
        if (request->command->accepts & TAKES_LAUNCHER)
            argp_err_exit_status = EXIT_STARTER_FAILED;
        request->command_word = named ? argument : NULL;
        if (named)
            return;
    }
    if (request->command->accepts & (state->quoted ? TAKES_LAUNCHER | TAKES_WORDS : TAKES_LAUNCHER)) {
        request->words = &state->argv[state->next - 1];
        state->next = state->argc;
    } else if (!request->target && (request->command->accepts & TAKES_TARGET)) {
        request->target = argument;
        if ((request->command->accepts & TAKES_FILES) && !target_is_live(argument))
            request->files = g_ptr_array_new();
    } else if (!request->files) {
        REFUSE("'%s' is one argument too many; see `mpiwhy --help`", argument);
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

static void check_form(const struct request *request)
{
    if (request->report.json + request->dot + request->html > 1)
        REFUSE("a report has one form; give only one of --json, --dot and --html");
    if (!request->html && (request->no_source || request->report.data))
        REFUSE("`mpiwhy diagnose` has no --%s without --html; see `man mpiwhy`",
               request->no_source ? "no-source" : "data");
    if (request->report.cost && (request->dot || request->html))
        REFUSE("a picture has no place for --cost; use it with the text or with --json");
}

static void check_whole(const struct parsing *parsing)
{
    struct request *request = parsing->request;
    request->command = request->command ?: commands;
    for (const struct argp_option *option = options; option->name; option++)
        if (BIT(option->key) & parsing->given & ~request->command->accepts)
            REFUSE("`mpiwhy %s` has no --%s; see `man mpiwhy`", request->command->name, option->name);
    if (request->command->accepts & TAKES_HTML)
        check_form(request);
    if ((request->command->accepts & TAKES_LAUNCHER) && !request->words)
        REFUSE("there is no command to run; try `mpiwhy run -- mpiexec -n 4 ./app`");
    if ((request->command->accepts & TAKES_OUTPUT) && !request->output)
        REFUSE("there is no file to save in; add `-o FILE`");
    if (request->files)
        g_ptr_array_add(request->files, NULL);
}

static error_t parse(int key, char *argument, struct argp_state *state)
{
    struct parsing *parsing = state->input;
    struct request *request = parsing->request;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &request->reach;
        return 0;
    case ARGP_KEY_ARG:
        take_argument(request, argument, state);
        return 0;
    case ARGP_KEY_END:
        check_whole(parsing);
        return 0;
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
        request->reader.trust = request->reach.trust = true;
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
    case 'o':
        return parse(KEY(TAKES_OUTPUT), argument, state);
    case KEY(TAKES_OUTPUT):
        request->output = argument;
        break;
    default:
        return ARGP_ERR_UNKNOWN;
    }
    parsing->given |= BIT(key);
    return 0;
}

void request_parse(int argc, char **argv, struct request *ret)
{
    const struct argp argp = { .options = options,
                               .parser = parse,
                               .args_doc = usage,
                               .doc = help,
                               .children = (struct argp_child[]){ { .argp = &reach_argp }, { 0 } } };
    *ret = (struct request){ .report.out = stdout, .arguments = argv + 1 };
    argp_err_exit_status = EXIT_TROUBLE;
    argp_parse(&argp, argc, argv, ARGP_IN_ORDER, NULL, &(struct parsing){ ret, 0 });
}

/* What the command line asks for. */
#pragma once

#include "cluster/live_job.h"
#include "inspect/exit_status.h"
#include "report/options.h"
#include "watch/options.h"

struct cli_args {
    const struct command *command;
    const char *target; /* NULL when left out */
    GPtrArray *files; /* the targets, up to a NULL, when they are files; else NULL */
    const char *output;
    char **words; /* `run`'s command, or the arguments for gdb; NULL for none */
    bool dot, html, no_source;
    enum colour_choice colour;
    struct report_options report;
    struct reader_options reader;
    struct remote_options remote;
    struct watch_options watch;
    bool for_starter; /* this is the watcher of `run` */
    char **arguments; /* all that follow the program's name */
    const char *command_word; /* the one among them that names the command, or NULL */
};

enum command_flags {
    TAKES_TARGET = 1 << 0,
    TAKES_LAUNCHER = 1 << 1,
    TAKES_JSON = 1 << 2,
    TAKES_RANKS = 1 << 3,
    TAKES_ALL = 1 << 4,
    TAKES_DATA = 1 << 5,
    TAKES_DLL = 1 << 6,
    TAKES_TRUST = 1 << 7,
    TAKES_WORDS = 1 << 8, /* after `--` */
    TAKES_FILES = 1 << 9,
    TAKES_OUTPUT = 1 << 10,
    TAKES_COLOUR = 1 << 11,
    TAKES_PROGRAM = 1 << 12, /* or a library or one core, as its target */
    TAKES_TOPIC = 1 << 13, /* a command's name */
    TAKES_TIMEOUT = 1 << 16,
    TAKES_KILL = 1 << 17,
    TAKES_SAVE = 1 << 18,
    TAKES_EVENTS = 1 << 19,
    TAKES_FOR_STARTER = 1 << 20,
    TAKES_COST = 1 << 14,
    TAKES_DOT = 1 << 26,
    TAKES_HTML = 1 << 27,
    TAKES_NO_SOURCE = 1 << 28,
};

struct command {
    const char *name;
    enum exit_status (*run)(const struct cli_args *args, GError **error);
    unsigned accepts;
};

/* The first is the default. The list ends with a NULL name. */
extern const struct command commands[];

/* NULL if there is none. */
const struct command *command_find(const char *name);

/* Exits on wrong usage, and after --help or --version. */
void args_parse(int argc, char **argv, struct cli_args *ret);

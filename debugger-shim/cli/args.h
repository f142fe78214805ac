/* Parses the command line. */
#pragma once

#include "cluster/live_job.h"
#include "inspect/exit_status.h"
#include "report/options.h"
#include "watch/options.h"

/* The arguments and options that a command accepts. The OPT_ flags also record which options were given. */
enum command_flags {
    TAKES_TARGET = 1 << 0,
    TAKES_FILES = 1 << 1, /* a snapshot or core files, as its target */
    TAKES_PROGRAM = 1 << 2, /* a program, a library or one core file, as its target */
    TAKES_TOPIC = 1 << 3, /* a command's name */
    TAKES_LAUNCHER = 1 << 4, /* another command line, which begins at the first argument */
    TAKES_WORDS = 1 << 5, /* more arguments after `--` */
    OPT_JSON = 1 << 6,
    OPT_DOT = 1 << 7,
    OPT_HTML = 1 << 8,
    OPT_NO_SOURCE = 1 << 9,
    OPT_OUTPUT = 1 << 10,
    OPT_RANKS = 1 << 11,
    OPT_ALL = 1 << 12,
    OPT_DATA = 1 << 13,
    OPT_COST = 1 << 14,
    OPT_TIMEOUT = 1 << 15,
    OPT_KILL = 1 << 16,
    OPT_SAVE = 1 << 17,
    OPT_EVENTS = 1 << 18,
    OPT_DLL = 1 << 19,
    OPT_TRUST = 1 << 20,
    OPT_COLOUR = 1 << 21,
    OPT_VARIABLE = 1 << 22,
    OPT_FOR_STARTER = 1 << 23, /* hidden; marks the watcher of `mpiwhy run` */
    TAKES_NAMES = 1 << 24, /* of variables, besides its target */
};

struct cli_args {
    const struct command *command;
    unsigned given; /* the OPT_ flags */
    const char *target; /* NULL if it was left out */
    GPtrArray *files; /* the NULL-terminated targets if they are files, or else NULL */
    GPtrArray *variables; /* the NULL-terminated names of those that were asked for, or else NULL */
    const char *output;
    char **words; /* the command to run, or the arguments for gdb; NULL for none */
    enum colour_choice colour;
    struct report_options report;
    struct reader_options reader;
    struct remote_options remote;
    struct watch_options watch;
    char **arguments; /* all that follow the program's name */
    const char *command_word; /* the one among them that names the command, or NULL */
};

struct command {
    const char *name;
    enum exit_status (*run)(const struct cli_args *args, GError **error);
    unsigned accepts; /* enum command_flags */
};

/* The first is the default. The list ends with a NULL name. */
extern const struct command commands[];

/* Returns NULL if there is no such command. */
const struct command *command_find(const char *name);

/* Exits on wrong usage, and after --help or --version. */
void args_parse(int argc, char **argv, struct cli_args *ret);

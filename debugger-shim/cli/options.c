#include "cli/options.h"

#include "common/array.h"

const struct argp_option all_options[] = {
    { "json", KEY(TAKES_JSON), NULL, 0, "Print JSON instead of text", 0 },
    { "dot", KEY(TAKES_DOT), NULL, 0, "Print the wait-for graph for Graphviz", 0 },
    { "html", KEY(TAKES_HTML), NULL, 0, "Print one web page that works offline", 0 },
    { "no-source", KEY(TAKES_NO_SOURCE), NULL, 0, "With --html, quote no source code", 0 },
    { "output", KEY(TAKES_OUTPUT), "FILE", 0, "The file to save in", 0 },
    { NULL, KEY_OUTPUT, NULL, OPTION_ALIAS, NULL, 0 },
    { "ranks", KEY(TAKES_RANKS), "SET", 0, "List only these ranks, such as 0,4-7", 0 },
    { "all", KEY(TAKES_ALL), NULL, 0, "List MPI's own messages, frames and threads too", 0 },
    { "data", KEY(TAKES_DATA), "BYTES", OPTION_ARG_OPTIONAL, "Include the first BYTES (64) of each message",
      0 },
    { "cost", KEY(TAKES_COST), NULL, 0, "Tell for how long the ranks were held", 0 },
    { "timeout", KEY(TAKES_TIMEOUT), "SECONDS", 0, "Report a stall after SECONDS (300) without progress", 0 },
    { "kill", KEY(TAKES_KILL), NULL, 0, "End the job on a deadlock, and on a stall if --timeout is given",
      0 },
    { "save", KEY(TAKES_SAVE), "FILE", 0, "Save a snapshot of a hang in FILE", 0 },
    { "events", KEY(TAKES_EVENTS), "FILE", 0, "Add events to FILE as JSON Lines", 0 },
    { "dll", KEY(TAKES_DLL), "PATH", 0, "Read the queues with this message-queue DLL", 0 },
    { "trust", KEY(TAKES_TRUST), NULL, 0, "Run a job's DLL and libraries even if they are another user's",
      0 },
    { "color", KEY(TAKES_COLOUR), "WHEN", 0,
      "Colour the text: always, never, or auto for a terminal only (the default)", 0 },
    { "for-starter", KEY(TAKES_FOR_STARTER), NULL, OPTION_HIDDEN, NULL, 0 },
    { "via", KEY_VIA, "COMMAND", 0, "Reach other nodes by srun, mpiexec, or a command such as 'ssh -p 2222'",
      0 },
    { "agent", KEY_AGENT, "PATH", 0, "Where mpiwhy is on other nodes, if not where it is here", 0 },
    { "node-timeout", KEY_NODE_TIMEOUT, "SECONDS", 0,
      "Go on without a node that has not answered after so long (" G_STRINGIFY(DEFAULT_NODE_TIMEOUT_S) ")",
      0 },
    { "help", KEY_HELP, NULL, 0, "Print this help", 0 },
    { "usage", KEY_USAGE, NULL, OPTION_HIDDEN, NULL, 0 },
    { NULL, KEY_QUESTION_MARK, NULL, OPTION_HIDDEN, NULL, 0 },
    { "version", KEY_VERSION, NULL, 0, "Print the version", 0 },
    { 0 },
};

const char *const colour_choices[] = {
    [COLOUR_AUTO] = "auto", [COLOUR_ALWAYS] = "always", [COLOUR_NEVER] = "never", NULL
};

GArray *options_for_command(const struct command *command)
{
    GArray *options = g_array_new(TRUE, TRUE, sizeof(struct argp_option));
    for (const struct argp_option *option = all_options; option->key; option++) {
        if (!option->doc || (command && !option_is_for(option, command)))
            continue;
        struct argp_option copy = *option;
        if (option[1].flags & OPTION_ALIAS)
            copy.key = option[1].key;
        copy.group = (int)options->len + 1; /* or argp would sort them by name */
        g_array_append_val(options, copy);
    }
    return options;
}

const struct argp_option *options_find(const GArray *options, const char *word)
{
    g_autofree char *name = g_strndup(word, strcspn(word, "="));
    FOR_EACH (const struct argp_option, option, options)
        if (g_str_has_prefix(name, "--") ? g_str_equal(name + 2, option->name)
                                         : name[0] == '-' && name[1] == option->key && !name[2])
            return option;
    return NULL;
}

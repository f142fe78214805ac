#include "cli/options.h"

#include "common/foreach.h"

const struct argp_option all_options[] = {
    { "json", KEY(OPT_JSON), NULL, 0, "Print JSON instead of text", 0 },
    { "dot", KEY(OPT_DOT), NULL, 0, "Print a graph of which ranks wait for which, for Graphviz", 0 },
    { "html", KEY(OPT_HTML), NULL, 0, "Print one web page that works offline", 0 },
    { "no-source", KEY(OPT_NO_SOURCE), NULL, 0, "Quote no source code in the report", 0 },
    { "output", KEY(OPT_OUTPUT), "FILE", 0, "Save the snapshot in FILE", 0 },
    { NULL, KEY_OUTPUT, NULL, OPTION_ALIAS, NULL, 0 },
    { "ranks", KEY(OPT_RANKS), "SET", 0, "List only these ranks, such as 0,4-7", 0 },
    { "all", KEY(OPT_ALL), NULL, 0, "Also list the internal messages, functions and threads of libraries",
      0 },
    { "data", KEY(OPT_DATA), "BYTES", OPTION_ARG_OPTIONAL,
      "Include the first BYTES of each message (default 64)", 0 },
    { "variable", KEY(OPT_VARIABLE), "NAME", 0,
      "Also save this variable, even a string or an array; may be repeated", 0 },
    { "cost", KEY(OPT_COST), NULL, 0, "Print how long mpiwhy paused the ranks", 0 },
    { "timeout", KEY(OPT_TIMEOUT), "SECONDS", 0,
      "Report a stall when no rank has completed an MPI call for SECONDS (default 300)", 0 },
    { "kill", KEY(OPT_KILL), NULL, 0, "End the job if it deadlocks; with --timeout, also if it stalls", 0 },
    { "save", KEY(OPT_SAVE), "FILE", 0, "If the job hangs, save a snapshot of it in FILE", 0 },
    { "events", KEY(OPT_EVENTS), "FILE", 0,
      "Append a line of JSON to FILE for each event, such as a deadlock", 0 },
    { "dll", KEY(OPT_DLL), "PATH", 0, "Read the message queues with this debugger plug-in of your MPI", 0 },
    { "trust", KEY(OPT_TRUST), NULL, 0,
      "Run the plug-ins, libraries and commands that a job names, even if they are another user's", 0 },
    { "color", KEY(OPT_COLOUR), "WHEN", 0,
      "Colour the text: always, never, or auto for a terminal only (the default)", 0 },
    { "for-starter", KEY(OPT_FOR_STARTER), NULL, OPTION_HIDDEN, NULL, 0 },
    { "via", KEY_VIA, "COMMAND", 0, "Reach other nodes by srun, mpiexec, or a command such as 'ssh -p 2222'",
      0 },
    { "agent", KEY_AGENT, "PATH", 0, "The path of mpiwhy on the other nodes, if it differs from the one here",
      0 },
    { "node-timeout", KEY_NODE_TIMEOUT, "SECONDS", 0,
      "Go on without a node that has not answered after SECONDS (default " G_STRINGIFY(
          DEFAULT_NODE_TIMEOUT_S) ")",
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

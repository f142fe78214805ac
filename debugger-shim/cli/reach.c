#include "cli/reach.h"

#include "common/text.h"
#include "survey/reach.h"

#include <stdlib.h>

#define SHORTEST_TIMEOUT_S 0.1
#define LONGEST_TIMEOUT_S 86400.0

enum { VIA, AGENT, NODE_TIMEOUT, OPTIONS, FIRST_KEY = 256 };

static const struct argp_option options[] = {
    { "via", FIRST_KEY + VIA, "COMMAND", 0,
      "Reach other nodes by srun, mpiexec, or a command such as 'ssh -p 2222'", 0 },
    { "agent", FIRST_KEY + AGENT, "PATH", 0, "Where mpiwhy is on other nodes, if not where it is here", 0 },
    { "node-timeout", FIRST_KEY + NODE_TIMEOUT, "SECONDS", 0,
      "Go on without a node that has not answered after so long (" G_STRINGIFY(DEFAULT_NODE_TIMEOUT_S) ")",
      0 },
    { 0 },
};

static const char *const variables[OPTIONS] = { "MPIWHY_VIA", "MPIWHY_AGENT", "MPIWHY_NODE_TIMEOUT" };

/* NULL, or what the value should have been. */
static const char *take(struct reach_options *reach, int option, const char *value)
{
    char *rest;
    g_auto(GStrv) words = NULL;
    switch (option) {
    case VIA:
        reach->via = g_intern_string(value);
        return g_shell_parse_argv(value, NULL, &words, NULL)
                   ? NULL
                   : "srun, mpiexec, or a command with its quotes closed";
    case AGENT:
        reach->agent = g_intern_string(value);
        return *value && *value != '-' ? NULL : "the path of mpiwhy on the other nodes";
    default:
        reach->timeout = g_ascii_strtod(value, &rest);
        return !*rest && reach->timeout >= SHORTEST_TIMEOUT_S && reach->timeout <= LONGEST_TIMEOUT_S
                   ? NULL
                   : "a number of seconds from 0.1 to 86400";
    }
}

static void take_or_exit(struct reach_options *reach, int option, const char *value, const char *dashes,
                         const char *name)
{
    const char *wanted = take(reach, option, value);
    if (wanted) {
        text_complain("%s%s cannot be '%s'; give %s", dashes, name, value, wanted);
        exit(argp_err_exit_status);
    }
}

static error_t parse(int key, char *argument, struct argp_state *state)
{
    int option = key - FIRST_KEY;
    if (option >= 0 && option < OPTIONS) {
        take_or_exit(state->input, option, argument, "--", options[option].name);
        g_setenv(variables[option], argument, TRUE);
    } else if (key == ARGP_KEY_END) {
        for (option = 0; option < OPTIONS; option++)
            if (g_getenv(variables[option]) && *g_getenv(variables[option]))
                take_or_exit(state->input, option, g_getenv(variables[option]), "", variables[option]);
    } else {
        return ARGP_ERR_UNKNOWN;
    }
    return 0;
}

const struct argp reach_argp = { .options = options, .parser = parse };

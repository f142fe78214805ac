#include "cli/remote_option_parser.h"

#include "cli/options.h"
#include "common/printable.h"

#include <stdlib.h>

#define MIN_TIMEOUT_S 0.1
#define MAX_TIMEOUT_S 86400.0

static const struct setting {
    int key;
    const char *option, *variable;
} settings[] = {
    { KEY_VIA, "--via", "MPIWHY_VIA" },
    { KEY_AGENT, "--agent", "MPIWHY_AGENT" },
    { KEY_NODE_TIMEOUT, "--node-timeout", "MPIWHY_NODE_TIMEOUT" },
};

/* Returns NULL, or a description of the valid values if this one is not. */
static const char *set_option(struct remote_options *remote, int key, const char *value)
{
    char *rest;
    g_auto(GStrv) words = NULL;
    switch (key) {
    case KEY_VIA:
        remote->via = g_intern_string(value);
        return g_shell_parse_argv(value, NULL, &words, NULL)
                   ? NULL
                   : "srun, mpiexec, or a command with its quotes closed";
    case KEY_AGENT:
        remote->agent = g_intern_string(value);
        return *value && *value != '-' ? NULL : "the path of mpiwhy on the other nodes";
    default:
        remote->timeout = g_ascii_strtod(value, &rest);
        return !*rest && remote->timeout >= MIN_TIMEOUT_S && remote->timeout <= MAX_TIMEOUT_S
                   ? NULL
                   : "a number of seconds from 0.1 to 86400";
    }
}

static void set_or_exit(struct remote_options *remote, int key, const char *value, const char *name)
{
    const char *wanted = set_option(remote, key, value);
    if (wanted) {
        print_warning("%s cannot be '%s'; give %s", name, value, wanted);
        exit(argp_err_exit_status);
    }
}

void remote_option_parse(struct remote_options *remote, int key, const char *value)
{
    const struct setting *setting = settings;
    while (setting->key != key)
        setting++;
    set_or_exit(remote, key, value, setting->option);
    g_setenv(setting->variable, value, TRUE);
}

void remote_option_parse_variables(struct remote_options *remote)
{
    for (size_t i = 0; i < G_N_ELEMENTS(settings); i++) {
        const char *value = g_getenv(settings[i].variable);
        if (value && *value)
            set_or_exit(remote, settings[i].key, value, settings[i].variable);
    }
}

/* The agent's command: `mpiwhy agent VERSION once|stay REQUEST`. It replies to REQUEST and, with `stay`, to
 * each further request on its input. Where no input reaches it, it is started again for each request. Every
 * future release must read VERSION from the same place. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Encodes a request as one word, for the command line or for a line of input. The caller frees it. */
char *agent_format_request(unsigned round, GVariant *request);

/* The arguments of `mpiwhy` that start an agent. The caller frees them. */
GStrv agent_arguments(const char *request, bool stays);

/* Runs the agent. `arguments` are those after the word `agent`. */
bool agent_main(char *const *arguments, GError **error);

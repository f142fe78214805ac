/*
 * The agent: `mpiwhy agent VERSION once|stay QUESTION`. It answers the question, and if it stays, each
 * further one on its input. So it serves as well where input is not passed on, by being started again. Every
 * later release must read VERSION from the same place.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* A question as one word, which a newline ends on the agent's input. The caller frees it. */
char *agent_format_request(unsigned round, GVariant *request);

/* The arguments of `mpiwhy`, which the caller frees. */
GStrv agent_arguments(const char *word, bool stays);

/* Is the agent. `arguments` follow the word `agent`. */
bool agent_main(char *const *arguments, GError **error);

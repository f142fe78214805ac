/* The options that say how other nodes are reached. Each has a variable, which gives its default and carries
 * it to the programs that we start. Both functions exit on a bad value. */
#pragma once

#include "cluster/remote_options.h"

/* `key` is KEY_VIA, KEY_AGENT or KEY_NODE_TIMEOUT. */
void reach_take_option(struct reach_options *reach, int key, const char *value);
void reach_take_variables(struct reach_options *reach);

/* Parses the options that say how other nodes are reached. Each has an environment variable, which gives its
 * default and passes it on to the programs that we start. Both functions exit on a bad value. */
#pragma once

#include "cluster/remote_options.h"

/* `key` is KEY_VIA, KEY_AGENT or KEY_NODE_TIMEOUT. */
void remote_option_parse(struct remote_options *remote, int key, const char *value);
void remote_option_parse_variables(struct remote_options *remote);

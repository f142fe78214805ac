/* The options that say how other nodes are reached. */
#pragma once

#include <argp.h>

/* Its input is a struct reach_options. Each option has a variable, which gives its default and carries it to
 * the programs that we start. */
extern const struct argp reach_argp;

/* The options that say how other nodes are reached. */
#pragma once

#include <stdbool.h>

#define DEFAULT_NODE_TIMEOUT_S 20

/* Zero gives each member its default. */
struct remote_options {
    const char *via; /* a scheduler's command, "mpiexec" or a remote shell; by default, what the job used */
    const char *agent; /* the path of mpiwhy on other nodes; by default, the same as here */
    double timeout; /* the seconds that a node has for each reply */
    bool trust; /* run the commands that another user's job names */
    bool shows_progress; /* show on stderr how many nodes have yet to reply */
};

static inline double remote_options_timeout(const struct remote_options *remote)
{
    return remote->timeout > 0 ? remote->timeout : DEFAULT_NODE_TIMEOUT_S;
}

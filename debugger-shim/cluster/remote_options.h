/* How other nodes are reached. */
#pragma once

#include <stdbool.h>

#define DEFAULT_NODE_TIMEOUT_S 20

/* All zeros are the defaults. */
struct remote_options {
    const char *via; /* "srun", "mpiexec" or a remote shell; NULL for whatever started the job */
    const char *agent; /* our path on other nodes; NULL when it is the same as here */
    double timeout; /* the seconds that a node has for each answer */
    bool trust; /* run the commands that another user's job names */
    bool shows_progress;
};

static inline double remote_options_timeout(const struct remote_options *remote)
{
    return remote->timeout > 0 ? remote->timeout : DEFAULT_NODE_TIMEOUT_S;
}

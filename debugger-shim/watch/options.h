/* The options of `mpiwhy run` and `mpiwhy watch`. */
#pragma once

#include "cluster/remote_options.h"
#include "common/colour.h"
#include "mqs_host/queue_reader.h"

struct watch_options {
    double timeout; /* in seconds; 0 if it was not given */
    bool kill;
    const char *save, *events; /* paths, or NULL */
    pid_t starter; /* under `mpiwhy run`, the parent process; 0 under `mpiwhy watch` */
    enum colour_choice colour;
    struct reader_options reader;
    struct remote_options remote;
};

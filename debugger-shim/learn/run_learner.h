/* Runs the learner program, and makes sure that none of its processes or files are left. */
#pragma once

#include "mqd/layout_cache.h"

#include <glib.h>

enum learner_outcome {
    LEARNER_FINISHED, /* with a layout, or with a failure that would happen again */
    LEARNER_TIMED_OUT,
    LEARNER_NOT_STARTED,
};

/* Whether this "NAME=VALUE" of the job's environment must be passed to the learner. */
bool learner_wants_variable(const char *variable);

/* The learner loads `libraries` in order. Unless it could not be started, `ret` gets a layout or a
 * failure. */
enum learner_outcome learner_run(const GPtrArray *libraries, const GPtrArray *variables, int timeout_ms,
                                 struct cached_layout *ret, GError **error);

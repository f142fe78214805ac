/* Runs the learner, and makes sure that nothing of it is left. */
#pragma once

#include "mqd/layout_cache.h"

#include <glib.h>

enum learner_outcome {
    LEARNER_FINISHED, /* with a layout, or with a failure that would happen again */
    LEARNER_TIMED_OUT,
    LEARNER_NOT_STARTED,
};

/* Whether the learner needs this "NAME=VALUE" of the job's. */
bool learner_wants_variable(const char *variable);

/* `libraries` are loaded in order. Unless it was not started, `ret` has a layout or a failure. */
enum learner_outcome learner_run(const GPtrArray *libraries, const GPtrArray *variables, int timeout_ms,
                                 struct cached_layout *ret, GError **error);

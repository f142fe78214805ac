/* Words what a thread outside MPI waits for. */
#pragma once

#include "diagnose/outside_wait.h"
#include "report/format_waits.h"

#include <jansson.h>

/* "waiting for the mutex `lock`, which another of its threads holds". The wait must have a resource. Without
 * pids, ranks that each wait for a child of their own get the same text. */
const char *fmt_resource(struct formatter *fmt, const struct outside_wait *wait, bool with_pids);

/* Says what to do about the wait, which need not have a resource. */
const char *fmt_resource_help(struct formatter *fmt, const struct outside_wait *wait);

/* Returns other help for a hang in MPI if a culprit holds a lock there that another of its threads needs. */
const char *fmt_help_if_locked_out(struct formatter *fmt, const struct finding *finding, const char *help);

/* Returns an object for each thing that a thread of these ranks waits for. */
json_t *resources_json(const struct wait_state *state, const rankset *ranks);

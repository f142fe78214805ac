/* Warns, once for each reason, when the watcher cannot do what the user may be counting on, such as --kill.
 * Only the thread that inspects the job calls these. */
#pragma once

#include "cluster/live_job.h"
#include "watch/options.h"

/* These warn if ranks or the whole job stay unreadable. A NULL reason says that nothing is wrong now. */
void warn_if_unreadable(const char *what, const char *reason);
void warn_if_ranks_unreadable(const struct snapshot *snapshot);

/* The snapshot may be NULL. */
void warn_if_unrecorded(const struct watch_options *options, const struct snapshot *snapshot);

/* This takes the outcome of each attempt to open the job. */
void warn_if_no_job_starts(const struct watch_options *options, bool has_found_job);

void warn_if_kill_is_denied(const struct watch_options *options, struct live_job *live_job);

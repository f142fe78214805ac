/* Turns the command line's TARGET into a running job or a snapshot. */
#pragma once

#include "cli/args.h"
#include "collect/collect.h"

bool target_is_pid(const char *target);

/* Whether the target is a pid or a scheduler's job, rather than a file. */
bool target_is_live(const char *target);

/* Tells a target from the name of a variable. A file that only happens to have such a name is no target. */
bool target_is_likely(const char *word);

/* Returns the user's jobs on this machine and those that a scheduler lists. The array owns them. */
GPtrArray *target_list(const struct cli_args *args);

/* Returns the job as this machine shows it. Fails unless it has a process here. */
struct job *target_find(const struct cli_args *args, GError **error);

/* These also check that the job has the ranks that --ranks names. The second is for file targets. */
struct live_job *target_open(const struct cli_args *args, GError **error);
struct snapshot *target_load(const struct cli_args *args, const struct collect_options *options,
                             GError **error);

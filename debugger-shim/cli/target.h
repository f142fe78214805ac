/* From the command line's TARGET to a job. */
#pragma once

#include "cli/args.h"
#include "collect/collect.h"

bool target_is_pid(const char *target);

/* Whether it is a pid or a Slurm job, and so no file. */
bool target_is_live(const char *target);

/* The user's jobs here and in Slurm, as far as this machine shows them. The array owns them. */
GPtrArray *target_list(const struct cli_args *args);

/* The job alone, as this machine shows it. It has a pid. */
struct job *target_find(const struct cli_args *args, GError **error);

/* These also check that the job has the ranks that --ranks names. The second is for a request with files. */
struct live_job *target_open(const struct cli_args *args, GError **error);
struct snapshot *target_load(const struct cli_args *args, const struct collect_options *options,
                             GError **error);

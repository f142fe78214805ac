/* From the command line's TARGET to a job. */
#pragma once

#include "cli/request.h"
#include "snapshot/collect.h"

bool target_is_pid(const char *target);

/* The job alone, as this machine shows it. */
struct job *target_find(const struct request *request, GError **error);

/* These also check that the job has the ranks that --ranks names. The second is for a request with files. */
struct survey *target_survey(const struct request *request, GError **error);
struct snapshot *target_load(const struct request *request, const struct collect_options *options,
                             GError **error);

/* From the command line's TARGET to a job. */
#pragma once

#include "cli/request.h"

bool target_is_pid(const char *target);

/* Also checks that the job has the ranks that --ranks names. */
struct job *target_find(const struct request *request, GError **error);

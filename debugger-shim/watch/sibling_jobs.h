/* Notices when the script under `mpiwhy run` runs several MPI jobs at once, of which only one is watched.
 * `starter` is 0 under `mpiwhy watch`, whose job has no siblings. */
#pragma once

#include "mpir/launchers/job.h"

bool sibling_jobs_exist(pid_t starter);

/* Takes the result of opening the starter's job. If it shows several, warns once and returns true. */
bool sibling_jobs_warn(pid_t starter, const struct job *job, const GError *failure);

/* Call this regularly, since a job that is already open does not show that the script has started another. */
void sibling_jobs_poll(pid_t starter);

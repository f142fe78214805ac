/* Ends a job that is not this process's child. */
#pragma once

#include "cluster/live_job.h"

/* Kills the ranks. Then asks a launcher on this machine to end, and kills it if it has not within seconds.
 * Fails if some of the job may be left, after doing what it can. */
bool kill_job(struct live_job *live_job, GError **error);

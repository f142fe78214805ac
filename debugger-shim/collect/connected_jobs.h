/* Finds the separately launched jobs that MPI_Comm_connect and MPI_Comm_accept have joined to a job. */
#pragma once

#include "collect/rank_cache.h"
#include "mpir/launchers/job.h"

/* Appends their ranks to the job's, as further worlds. It reads the records of the user's jobs that have the
 * recorder, and stops no rank. */
void connected_jobs_append(struct job *job, struct rank_cache *rank_cache);

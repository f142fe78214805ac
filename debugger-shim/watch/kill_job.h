/* Ends a job for --kill. */
#pragma once

#include "cluster/live_job.h"

/* Kills the ranks on every node. The starter ends the launcher if `starter_socket` is given; with -1, we end
 * a launcher on this machine ourselves. Warns and returns false if some of the job may be left. */
bool kill_job(struct live_job *live_job, int starter_socket);

/* Copies a job's ranks into the two tables that debuggers read. */
#pragma once

#include "mpir/launchers/job.h"

int proctable_first_world_size(const struct job *job);

/* The launch event is left to the caller. */
void proctable_set_first_world(const struct job *job);

/* Raises the spawn event if `first_new`, an index in the job's ranks, is not -1. */
void proctable_set_spawned_worlds(const struct job *job, int first_new);

void proctable_clear(void);

/* Returns the number of the rank with that pid on that host, or -1. */
int proctable_rank_of(const char *host, pid_t pid);

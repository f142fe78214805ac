/* Real jobs that can be read repeatedly, from the cores in the subdirectories of $MPIWHY_FUZZ_JOBS. */
#pragma once

#include "collect/collect.h"

size_t cores_job_count(void);
struct process *cores_process(size_t job, int rank);

/* Reads the job through our own DLL only, and learns no layout. */
struct snapshot *cores_inspect(size_t job, enum collect_depth depth);

/* Real jobs to read again and again: those whose cores lie in the subdirectories of $MPIWHY_FUZZ_JOBS. */
#pragma once

#include "collect/collect.h"

size_t cores_job_count(void);

/* Through our DLL alone, which learns no layout meanwhile. */
struct snapshot *cores_inspect(size_t job, enum collect_depth depth);

/* Reads how many processes the kernel has killed for lack of memory in a cgroup. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

/* The count is for the process's own cgroup, over all of that cgroup's life. It is 0 when unknown. */
uint64_t cgroup_oom_kills(pid_t pid);

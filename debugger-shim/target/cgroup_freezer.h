/* Detects the cgroup freezer, by which container engines and some schedulers pause a job. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* Knows both versions of cgroups, where they are mounted under /sys/fs/cgroup. */
bool cgroup_is_frozen(pid_t pid);

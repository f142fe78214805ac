/* Reads files that a report can do without, such as sources and logs. A job often hangs because its file
 * system does, so these give up after a few seconds, and then fail at once until that call has returned. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

/* Unless `real_path_ret` is NULL, it gets the path without symbolic links, which the caller frees. */
bool timed_file_stat(const char *path, struct stat *status_ret, char **real_path_ret);

/* Returns up to the last `max` bytes of a regular file, or NULL. It opens no other kind of file. */
GString *timed_file_read_end(const char *path, size_t max, struct stat *status_ret);

static inline uint64_t timespec_ns(struct timespec time)
{
    return time.tv_sec * UINT64_C(1000000000) + time.tv_nsec;
}

/* The ctime counts too, because an older version of the file may have been moved to its path. */
static inline uint64_t timed_file_changed_ns(const struct stat *status)
{
    return MAX(timespec_ns(status->st_mtim), timespec_ns(status->st_ctim));
}

#include "collect/errors/log_file.h"

#include "common/foreach.h"
#include "common/process_start.h"
#include "common/procfs.h"
#include "common/timed_file.h"
#include "snapshot/snapshot.h"

#include <fcntl.h>
#include <unistd.h>

enum { MAX_LOG_BYTES = 1 << 20, MAX_ANCESTORS = 16 };

/* The shell that opens a log, and wrappers such as `timeout`, start this shortly before the launcher. */
#define START_UP_NS SECONDS

void log_file_clear(struct log_file *log)
{
    if (log->text)
        g_string_free(g_steal_pointer(&log->text), TRUE);
}

struct log_file log_file_at(const char *path)
{
    return (struct log_file){ g_intern_string(path),
                              timed_file_read_end(path, MAX_LOG_BYTES, &(struct stat){ 0 }),
                              .may_be_shared = true };
}

static char *path_of(pid_t pid, int fd)
{
    return g_strdup_printf("/proc/%d/fd/%d", pid, fd);
}

/* The mode is 0 on failure. */
static struct stat status_of(pid_t pid, int fd)
{
    g_autofree char *path = path_of(pid, fd);
    struct stat status;
    return timed_file_stat(path, &status, NULL) ? status : (struct stat){ 0 };
}

static bool is_same_file(struct stat a, struct stat b)
{
    return a.st_mode && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

/* Such as a batch script, which may have run other jobs into it. Only links are read, since a process's other
 * files may be on a file system that hangs. */
static bool is_held_by_older_ancestor(pid_t pid, const char *name, uint64_t started_ns)
{
    for (int i = 0; i < MAX_ANCESTORS && pid > 1; i++, pid = procfs_stat(pid).parent) {
        g_autoptr(GArray) fds = process_start_ns(pid) + START_UP_NS < started_ns ? procfs_fds(pid) : NULL;
        FOR_EACH (const int, fd, fds) {
            g_autofree char *target = procfs_fd_target(pid, *fd);
            if (g_strcmp0(target, name) == 0)
                return true;
        }
    }
    return false;
}

static bool was_created_for(const char *path, uint64_t started_ns)
{
    struct statx status;
    return statx(AT_FDCWD, path, 0, STATX_BTIME, &status) == 0 && (status.stx_mask & STATX_BTIME) &&
           status.stx_btime.tv_sec * SECONDS + status.stx_btime.tv_nsec + START_UP_NS >= started_ns;
}

/* A file that has not been written since the job started has nothing of this run. */
static struct log_file read_log(pid_t holder, int fd, uint64_t started_ns)
{
    g_autofree char *path = path_of(holder, fd), *name = g_file_read_link(path, NULL);
    struct stat status;
    struct log_file log = { g_intern_string(name),
                            name ? timed_file_read_end(path, MAX_LOG_BYTES, &status) : NULL, started_ns,
                            .may_be_shared = procfs_file_flags(holder, fd) & O_APPEND };
    if (log.text && timespec_ns(status.st_mtim) < started_ns)
        log_file_clear(&log);
    log.is_of_this_run =
        log.text && (was_created_for(path, started_ns) ||
                     (!log.may_be_shared && !is_held_by_older_ancestor(holder, name, started_ns)));
    return log;
}

struct log_file log_file_of_process(pid_t pid)
{
    return read_log(pid, STDERR_FILENO, process_start_ns(pid));
}

static pid_t find_tee(struct stat pipe)
{
    g_autoptr(GArray) pids = procfs_processes();
    FOR_EACH (const pid_t, pid, pids)
        if (g_str_equal(procfs_stat(*pid).name, "tee") && is_same_file(status_of(*pid, STDIN_FILENO), pipe))
            return *pid;
    return 0;
}

static struct log_file log_of_tee(pid_t tee, uint64_t started_ns)
{
    g_autoptr(GArray) fds = procfs_fds(tee);
    for (guint i = fds->len; i > 0; i--) {
        int fd = g_array_index(fds, int, i - 1);
        if (fd > STDERR_FILENO && S_ISREG(status_of(tee, fd).st_mode)) {
            struct log_file log = read_log(tee, fd, started_ns);
            log.is_of_this_run &= process_start_ns(tee) + START_UP_NS >= started_ns;
            return log;
        }
    }
    return (struct log_file){ 0 };
}

struct log_file log_file_of_launcher(pid_t pid)
{
    uint64_t started_ns = process_start_ns(pid);
    struct stat searched = { 0 };
    for (int i = 0; i < MAX_ANCESTORS && pid > 1; i++, pid = procfs_stat(pid).parent) {
        struct stat status = status_of(pid, STDERR_FILENO);
        if (S_ISREG(status.st_mode))
            return read_log(pid, STDERR_FILENO, started_ns);
        if (!S_ISFIFO(status.st_mode) && !S_ISSOCK(status.st_mode))
            break;
        pid_t tee = S_ISFIFO(status.st_mode) && !is_same_file(status, searched) ? find_tee(status) : 0;
        if (tee)
            return log_of_tee(tee, started_ns);
        searched = status;
    }
    return (struct log_file){ 0 };
}

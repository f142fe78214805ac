/* Reads a wait for a lock of flock or fcntl, and finds who has that lock. */
#include "collect/resources/readers.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/syscall.h>

enum { WORD_BYTES = 32 };

/* As /proc/locks and fdinfo print it. */
struct file_lock {
    bool is_flock, is_posix, is_exclusive;
    pid_t pid; /* not positive for the lock of an open file description, or of another node */
    uint64_t first, last;
};

/* The text is like "1: POSIX  ADVISORY  WRITE 1234 08:01:5678 0 EOF". */
static bool parse_lock(const char *text, struct file_lock *ret)
{
    char family[WORD_BYTES], mode[WORD_BYTES], pid[WORD_BYTES], first[WORD_BYTES], last[WORD_BYTES];
    if (sscanf(text, "%*s %31s %*s %31s %31s %*s %31s %31s", family, mode, pid, first, last) != 5)
        return false;
    *ret = (struct file_lock){
        g_str_equal(family, "FLOCK"), g_str_equal(family, "POSIX"),
        g_str_equal(mode, "WRITE"),   (pid_t)strtol(pid, NULL, 10),
        strtoull(first, NULL, 10),    g_str_equal(last, "EOF") ? UINT64_MAX : strtoull(last, NULL, 10)
    };
    return ret->is_flock || ret->is_posix || g_str_equal(family, "OFDLCK");
}

/* Returns false unless the thread asks for a lock. `has_range_ret` is false if the range depends on the size
 * of the file or on the position in it. */
static bool read_request(const struct outside_thread *outside, struct file_lock *ret, bool *has_range_ret)
{
    const uint64_t *arguments = outside->call.arguments;
    int command = (int)arguments[1];
    *ret = (struct file_lock){ .is_flock = outside->call.call == SYS_flock, .last = UINT64_MAX };
    *has_range_ret = true;
    if (ret->is_flock) {
        ret->is_exclusive = command & LOCK_EX;
        return !(command & (LOCK_UN | LOCK_NB));
    }
    struct flock range;
    if (outside->call.call != SYS_fcntl || (command != F_SETLKW && command != F_OFD_SETLKW) ||
        !process_read(outside->process, arguments[2], &range, sizeof range))
        return false;
    ret->is_posix = command == F_SETLKW;
    ret->is_exclusive = range.l_type == F_WRLCK;
    uint64_t start = range.l_start, length = range.l_len;
    if (range.l_whence == SEEK_CUR) {
        g_autofree char *info = procfs_fd_info(outside->thread->tid, (int)arguments[0]);
        start += g_str_has_prefix(info, "pos:") ? strtoull(info + strlen("pos:"), NULL, 10) : 0;
    }
    ret->first = range.l_len < 0 ? start + length : start;
    ret->last = range.l_len == 0 ? UINT64_MAX : range.l_len < 0 ? start - 1 : start + length - 1;
    *has_range_ret = range.l_whence != SEEK_END;
    return true;
}

/* Returns the pid that the lock in the way names, or else the descriptor's own. 0 if no lock is in the way.
 */
static pid_t find_conflict(const struct outside_thread *outside, struct open_file *file,
                           const struct file_lock *wanted)
{
    bool is_own = file->pid == outside->rank->id.pid;
    if (is_own && !wanted->is_posix && file->fd == (int)outside->call.arguments[0])
        return 0;
    for (const char *line = open_file_info(file); (line = strstr(line, "\nlock:"));) {
        line += strlen("\nlock:");
        struct file_lock held;
        if (parse_lock(line, &held) && held.is_flock == wanted->is_flock &&
            (held.is_exclusive || wanted->is_exclusive) && held.first <= wanted->last &&
            wanted->first <= held.last && !(is_own && held.is_posix && wanted->is_posix))
            return held.pid > 0 ? held.pid : file->pid;
    }
    return 0;
}

/* Children inherit a lock of flock, and keep it when the process that took it has gone. */
static pid_t find_holder(const struct outside_thread *outside, const char *path,
                         const struct file_lock *wanted)
{
    pid_t heir = 0;
    FOR_EACH (struct open_file, file, node_index_open_files(outside->index, path)) {
        pid_t taker = find_conflict(outside, file, wanted);
        if (taker == file->pid)
            return taker;
        heir = heir ?: taker ? file->pid : 0;
    }
    return heir;
}

/* This table also has other users' locks, but reading it is slow. A waiter's line follows that of the holder.
 */
static pid_t find_listed_holder(pid_t waiter)
{
    g_autofree char *table = NULL;
    g_auto(GStrv) lines =
        g_file_get_contents("/proc/locks", &table, NULL, NULL) ? g_strsplit(table, "\n", -1) : NULL;
    struct file_lock held = { 0 }, wanted;
    pid_t holder = 0;
    for (size_t i = 0; lines && lines[i]; i++) {
        const char *arrow = strstr(lines[i], "->");
        if (!arrow && !parse_lock(lines[i], &held))
            held.pid = 0;
        if (!arrow || !parse_lock(arrow, &wanted) || wanted.pid != waiter)
            continue;
        /* Several threads wait, and the table does not say which is which. */
        if (holder && holder != held.pid)
            return 0;
        holder = held.pid;
    }
    return holder > 0 && !procfs_has_ended(holder) ? holder : 0;
}

bool file_locks_read(const struct outside_thread *outside, struct resource *ret)
{
    struct file_lock wanted;
    bool has_range;
    if (!read_request(outside, &wanted, &has_range))
        return false;
    g_autofree char *path = procfs_fd_target(outside->thread->tid, (int)outside->call.arguments[0]);
    ret->kind = RESOURCE_FILE_LOCK;
    ret->name = g_intern_string(path);
    pid_t holder = path && has_range ? find_holder(outside, path, &wanted) : 0;
    children_set_holder(outside, holder ?: find_listed_holder(outside->rank->id.pid), ret);
    return true;
}

void file_locks_read_held(pid_t pid, GArray *resources)
{
    g_autoptr(GArray) fds = procfs_fds(pid);
    FOR_EACH (const int, fd, fds) {
        g_autofree char *path = procfs_fd_target(pid, *fd);
        if (!path || *path != '/' || g_str_has_prefix(path, "/dev/"))
            continue;
        g_autofree char *info = procfs_fd_info(pid, *fd);
        struct resource held = { .kind = RESOURCE_FILE_LOCK,
                                 .action = ACTION_HOLD,
                                 .holder_rank = RESOURCE_NO_RANK };
        const char *line = strstr(info, "\nlock:");
        struct file_lock lock;
        if (line && parse_lock(line + strlen("\nlock:"), &lock) && lock.first == 0 &&
            lock.last == UINT64_MAX) {
            held.name = g_intern_string(path);
            g_array_append_val(resources, held);
        }
    }
}

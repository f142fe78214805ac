#include "target/fd_type.h"

#include "common/procfs.h"

#include <fcntl.h>
#include <linux/major.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/xattr.h>
#include <termios.h>
#include <unistd.h>

enum { KMSG_MINOR = 11, MAX_TERMINAL_VMIN = 64 };

struct fd_type fd_type_of(pid_t tid, uint64_t number)
{
    struct fd_type file = { .tid = tid, .number = (int)number };
    snprintf(file.path, sizeof file.path, "/proc/%d/fd/%d", tid, file.number);
    if (stat(file.path, &file.status) != 0)
        file.status = (struct stat){ 0 };
    return file;
}

bool fd_blocks_until_done(struct fd_type file)
{
    bool is_pipe_or_socket = S_ISFIFO(file.status.st_mode) || S_ISSOCK(file.status.st_mode);
    return !is_pipe_or_socket || !(procfs_file_flags(file.tid, file.number) & O_NONBLOCK);
}

bool fd_fills_reads(struct fd_type file)
{
    if (S_ISCHR(file.status.st_mode))
        return major(file.status.st_rdev) == MEM_MAJOR && minor(file.status.st_rdev) != KMSG_MINOR;
    return S_ISREG(file.status.st_mode) && file.status.st_size > 0;
}

int fd_socket_type(struct fd_type file)
{
    char protocol[32] = "";
    if (S_ISSOCK(file.status.st_mode))
        getxattr(file.path, "system.sockprotoname", protocol, sizeof protocol - 1);
    if (g_str_has_prefix(protocol, "UNIX")) {
        int type = procfs_unix_socket_type(file.tid, file.status.st_ino);
        return type == SOCK_SEQPACKET ? SOCK_DGRAM : type;
    }
    return strstr(protocol, "TCP") ? SOCK_STREAM : g_str_has_prefix(protocol, "UDP") ? SOCK_DGRAM : 0;
}

/* Options are not in /proc. -1 before Linux 5.6. */
static int copy_descriptor(struct fd_type file)
{
    int process = (int)syscall(SYS_pidfd_open, procfs_status(file.tid).pid, 0);
    if (process < 0)
        return -1;
    int copy = (int)syscall(SYS_pidfd_getfd, process, file.number, 0);
    close(process);
    return copy;
}

/* Leaves `ret` alone if the socket has no such option. */
static bool read_option(struct fd_type file, int option, int *ret)
{
    int copy = copy_descriptor(file);
    if (copy < 0)
        return false;
    getsockopt(copy, SOL_SOCKET, option, ret, &(socklen_t){ sizeof *ret });
    close(copy);
    return true;
}

/* Other devices may do anything on an ioctl or a close. */
static bool is_terminal(struct fd_type file)
{
    unsigned kind = major(file.status.st_rdev);
    return S_ISCHR(file.status.st_mode) &&
           (kind == TTY_MAJOR || kind - UNIX98_PTY_SLAVE_MAJOR < UNIX98_PTY_MAJOR_COUNT);
}

/* With VTIME, a second read would wait for its first byte without end. */
static int terminal_min_read(struct fd_type file)
{
    struct termios mode;
    int copy = copy_descriptor(file);
    if (copy < 0)
        return 0;
    bool counts = tcgetattr(copy, &mode) == 0 && !(mode.c_lflag & ICANON) && mode.c_cc[VTIME] == 0;
    close(copy);
    return counts ? MIN(mode.c_cc[VMIN], MAX_TERMINAL_VMIN) : 0;
}

int fd_min_read(struct fd_type file)
{
    int min_bytes = 0;
    if (is_terminal(file))
        return terminal_min_read(file);
    if (fd_blocks_until_done(file) && fd_socket_type(file) == SOCK_STREAM)
        read_option(file, SO_RCVLOWAT, &min_bytes);
    return min_bytes;
}

bool fd_peeks_from_start(struct fd_type file)
{
    int offset = -1;
    return read_option(file, SO_PEEK_OFF, &offset) && offset < 0;
}

#include "mpir/starter/fork_helper.h"

#include "common/error.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

/* A standard descriptor may have been closed, and a channel must not take its place. */
static int above_standard(int descriptor)
{
    int moved = fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    close(descriptor);
    return moved;
}

static bool open_channel(int ret[2])
{
    if (socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ret) != 0)
        return false;
    ret[0] = above_standard(ret[0]);
    ret[1] = above_standard(ret[1]);
    return ret[0] >= 0 && ret[1] >= 0;
}

pid_t fork_helper(int *ret_channel, GError **error)
{
    int ends[2];
    pid_t pid = open_channel(ends) ? fork() : -1;
    if (pid < 0) {
        g_set_error(error, MPIWHY_ERROR, ERROR_FAILED,
                    "cannot start a process: %s; check the limits that `ulimit -a` shows", g_strerror(errno));
        return -1;
    }
    close(ends[pid != 0]);
    *ret_channel = ends[pid == 0];
    return pid;
}

void fork_helper_disown(const char *name, int channel)
{
    prctl(PR_SET_NAME, name);
    gsize length;
    g_autofree char *arguments = NULL;
    if (g_file_get_contents("/proc/self/cmdline", &arguments, &length, NULL) &&
        g_str_equal(arguments, program_invocation_name)) {
        memset(program_invocation_name, 0, length);
        g_strlcpy(program_invocation_name, name, length);
    }
    close_fds_except(&channel, 1);
}

bool fork_helper_is_readable(int channel, int timeout_ms)
{
    return poll(&(struct pollfd){ .fd = channel, .events = POLLIN }, 1, timeout_ms) > 0;
}

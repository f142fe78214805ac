#include "cluster/child_pipes.h"

#include "common/error.h"

#include <errno.h>
#include <glib-unix.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

enum { READ_BYTES = 1 << 16, MAX_STDERR_LINE = 300, MAX_READS_AFTER_EXIT = 32 };
enum { EXITING_POLL_MS = 1, RUNNING_POLL_MS = 100 };

/* In its own session the child cannot ask for a password, and does not get a Ctrl-C meant for the job. */
static void prepare_child(G_GNUC_UNUSED void *unused)
{
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    signal(SIGTERM, SIG_DFL);
    setsid();
    prctl(PR_SET_PDEATHSIG, SIGTERM);
}

static void close_descriptor(int *descriptor)
{
    if (*descriptor >= 0)
        close(*descriptor);
    *descriptor = -1;
}

static bool spawn(struct child_pipes *pipes, GStrv command, GStrv environment, GError **error)
{
    /* Unlike a pipe, a socket can be written without risk of SIGPIPE. */
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
        g_set_error(error, MPIWHY_ERROR, ERROR_FAILED, "cannot run %s: %s", command[0], g_strerror(errno));
        return false;
    }
    pipes->input = ends[0];
    bool spawned = g_spawn_async_with_pipes_and_fds(
        NULL, (const char *const *)command, (const char *const *)environment,
        G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_CLOEXEC_PIPES, prepare_child, NULL, ends[1],
        -1, -1, NULL, NULL, 0, &pipes->pid, NULL, &pipes->fds[CHILD_STDOUT], &pipes->fds[CHILD_STDERR],
        error);
    close(ends[1]);
    return spawned && g_unix_set_fd_nonblocking(pipes->fds[CHILD_STDOUT], TRUE, error) &&
           g_unix_set_fd_nonblocking(pipes->fds[CHILD_STDERR], TRUE, error);
}

struct child_pipes *child_pipes_open(GStrv command, GStrv environment, struct child_pipes_listener listener,
                                     GError **error)
{
    struct child_pipes *pipes = g_new(struct child_pipes, 1);
    *pipes = (struct child_pipes){ .input = -1,
                                   .fds = { -1, -1 },
                                   .reader = framing_reader_new(listener.on_message, listener.data),
                                   .stderr_line = g_string_new(NULL),
                                   .listener = listener };
    if (!spawn(pipes, command, environment, error))
        g_clear_pointer(&pipes, child_pipes_free);
    return pipes;
}

void child_pipes_write(const struct child_pipes *pipes, const char *line)
{
    send(pipes->input, line, strlen(line), MSG_NOSIGNAL | MSG_DONTWAIT);
}

int child_pipes_prepare(const struct child_pipes *pipes, struct pollfd *ret)
{
    for (int i = 0; i < CHILD_OUTPUTS; i++)
        ret[i] = (struct pollfd){ .fd = pipes->fds[i], .events = POLLIN };
    return pipes->fds[CHILD_STDOUT] < 0 ? EXITING_POLL_MS : RUNNING_POLL_MS;
}

static void flush_stderr_line(struct child_pipes *pipes)
{
    if (*g_strstrip(pipes->stderr_line->str))
        pipes->listener.on_stderr_line(pipes->stderr_line->str, pipes->listener.data);
    g_string_truncate(pipes->stderr_line, 0);
}

static void split_stderr(struct child_pipes *pipes, const char *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        if (bytes[i] == '\n')
            flush_stderr_line(pipes);
        else if (pipes->stderr_line->len < MAX_STDERR_LINE)
            g_string_append_c(pipes->stderr_line, bytes[i]);
    }
}

/* Returns false when there is nothing more to read for now. */
static bool read_output(struct child_pipes *pipes, int output)
{
    char bytes[READ_BYTES];
    ssize_t size = TEMP_FAILURE_RETRY(read(pipes->fds[output], bytes, sizeof bytes));
    if (size > 0 && output == CHILD_STDOUT)
        framing_reader_feed(pipes->reader, bytes, size);
    else if (size > 0)
        split_stderr(pipes, bytes, size);
    else if (size == 0 || errno != EAGAIN)
        close_descriptor(&pipes->fds[output]);
    return size > 0;
}

static bool reap(struct child_pipes *pipes, int options)
{
    if (TEMP_FAILURE_RETRY(waitpid(pipes->pid, &pipes->status, options)) != 0)
        pipes->pid = 0;
    return !pipes->pid;
}

/* This does not wait for the end of the output, since a shared ssh connection may keep the pipe open. */
void child_pipes_dispatch(struct child_pipes *pipes, const struct pollfd *polled)
{
    bool has_exited = reap(pipes, WNOHANG);
    for (int output = 0; output < CHILD_OUTPUTS; output++) {
        int reads = has_exited ? MAX_READS_AFTER_EXIT : polled[output].revents != 0;
        while (reads-- > 0 && pipes->fds[output] >= 0 && read_output(pipes, output))
            continue;
    }
    if (has_exited)
        flush_stderr_line(pipes);
}

void child_pipes_close_input(struct child_pipes *pipes)
{
    close_descriptor(&pipes->input);
}

/* The process group includes whatever a wrapper script around ssh has started. */
void child_pipes_signal(const struct child_pipes *pipes, int number)
{
    if (pipes->pid)
        kill(-pipes->pid, number);
}

void child_pipes_free(struct child_pipes *pipes)
{
    child_pipes_signal(pipes, SIGKILL);
    if (pipes->pid)
        reap(pipes, 0);
    child_pipes_close_input(pipes);
    for (int i = 0; i < CHILD_OUTPUTS; i++)
        close_descriptor(&pipes->fds[i]);
    framing_reader_free(pipes->reader);
    g_string_free(pipes->stderr_line, TRUE);
    g_free(pipes);
}

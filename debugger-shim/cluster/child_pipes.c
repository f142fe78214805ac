#include "cluster/child_pipes.h"

#include "common/error.h"

#include <errno.h>
#include <glib-unix.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

enum { READ_BYTES = 1 << 16, LONGEST_COMPLAINT = 300, LAST_READS = 32 };
enum { ENDING_PAUSE_MS = 1, USUAL_PAUSE_MS = 100 };

/* In a session of its own it can ask for no password, and the job's Ctrl-C is not meant for it. */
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

static bool spawn(struct channel *channel, GStrv command, GStrv environment, GError **error)
{
    /* Unlike a pipe, a socket can be written without risk of SIGPIPE. */
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
        g_set_error(error, MPIWHY_ERROR, ERROR_FAILED, "cannot run %s: %s", command[0], g_strerror(errno));
        return false;
    }
    channel->input = ends[0];
    bool spawned = g_spawn_async_with_pipes_and_fds(
        NULL, (const char *const *)command, (const char *const *)environment,
        G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_CLOEXEC_PIPES, prepare_child, NULL, ends[1],
        -1, -1, NULL, NULL, 0, &channel->pid, NULL, &channel->sources[CHANNEL_OUTPUT],
        &channel->sources[CHANNEL_ERRORS], error);
    close(ends[1]);
    return spawned && g_unix_set_fd_nonblocking(channel->sources[CHANNEL_OUTPUT], TRUE, error) &&
           g_unix_set_fd_nonblocking(channel->sources[CHANNEL_ERRORS], TRUE, error);
}

struct channel *channel_open(GStrv command, GStrv environment, struct channel_listener listener,
                             GError **error)
{
    struct channel *channel = g_new(struct channel, 1);
    *channel = (struct channel){ .input = -1,
                                 .sources = { -1, -1 },
                                 .reader = line_reader_new(listener.on_message, listener.data),
                                 .complaint = g_string_new(NULL),
                                 .listener = listener };
    if (!spawn(channel, command, environment, error))
        g_clear_pointer(&channel, channel_free);
    return channel;
}

void channel_write(const struct channel *channel, const char *line)
{
    send(channel->input, line, strlen(line), MSG_NOSIGNAL | MSG_DONTWAIT);
}

int channel_prepare(const struct channel *channel, struct pollfd *ret)
{
    for (int i = 0; i < CHANNEL_SOURCES; i++)
        ret[i] = (struct pollfd){ .fd = channel->sources[i], .events = POLLIN };
    return channel->sources[CHANNEL_OUTPUT] < 0 ? ENDING_PAUSE_MS : USUAL_PAUSE_MS;
}

static void end_complaint(struct channel *channel)
{
    if (*g_strstrip(channel->complaint->str))
        channel->listener.on_complaint(channel->complaint->str, channel->listener.data);
    g_string_truncate(channel->complaint, 0);
}

static void take_complaints(struct channel *channel, const char *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        if (bytes[i] == '\n')
            end_complaint(channel);
        else if (channel->complaint->len < LONGEST_COMPLAINT)
            g_string_append_c(channel->complaint, bytes[i]);
    }
}

/* False when there is no more for now. */
static bool read_source(struct channel *channel, int source)
{
    char bytes[READ_BYTES];
    ssize_t size = TEMP_FAILURE_RETRY(read(channel->sources[source], bytes, sizeof bytes));
    if (size > 0 && source == CHANNEL_OUTPUT)
        line_reader_feed(channel->reader, bytes, size);
    else if (size > 0)
        take_complaints(channel, bytes, size);
    else if (size == 0 || errno != EAGAIN)
        close_descriptor(&channel->sources[source]);
    return size > 0;
}

static bool reap(struct channel *channel, int options)
{
    if (TEMP_FAILURE_RETRY(waitpid(channel->pid, &channel->status, options)) != 0)
        channel->pid = 0;
    return !channel->pid;
}

/* The end of its output is not awaited, since a shared ssh connection may keep that open. */
void channel_serve(struct channel *channel, const struct pollfd *polled)
{
    bool has_ended = reap(channel, WNOHANG);
    for (int source = 0; source < CHANNEL_SOURCES; source++) {
        int reads = has_ended ? LAST_READS : polled[source].revents != 0;
        while (reads-- > 0 && channel->sources[source] >= 0 && read_source(channel, source))
            continue;
    }
    if (has_ended)
        end_complaint(channel);
}

void channel_hang_up(struct channel *channel)
{
    close_descriptor(&channel->input);
}

/* Its group has whatever a script around ssh has started. */
void channel_signal(const struct channel *channel, int number)
{
    if (channel->pid)
        kill(-channel->pid, number);
}

void channel_free(struct channel *channel)
{
    channel_signal(channel, SIGKILL);
    if (channel->pid)
        reap(channel, 0);
    channel_hang_up(channel);
    for (int i = 0; i < CHANNEL_SOURCES; i++)
        close_descriptor(&channel->sources[i]);
    line_reader_free(channel->reader);
    g_string_free(channel->complaint, TRUE);
    g_free(channel);
}

#include "watch/event_sink.h"

#include "common/error.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct queued_event {
    bool is_anomaly;
    char text[];
};

struct event_sink {
    int fd;
    bool is_fifo;
    bool is_open; /* `fd` is an O_PATH descriptor until a FIFO has had a reader */
    GQueue backlog; /* of struct queued_event */
    uint64_t dropped;
    int failure; /* the latest errno */
};

static bool set_path_error(const char *path, int code, GError **error)
{
    g_set_error(error, MPIWHY_ERROR, ERROR_USAGE, "cannot write events to %s: %s; name another file", path,
                g_strerror(code));
    return false;
}

bool event_sink_check_path(const char *path, GError **error)
{
    struct stat status;
    if (stat(path, &status) == 0 && S_ISFIFO(status.st_mode))
        return access(path, W_OK) == 0 || set_path_error(path, errno, error);
    int fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_NOCTTY | O_CLOEXEC, 0666);
    if (fd < 0)
        return set_path_error(path, errno, error);
    close(fd);
    return true;
}

static bool ensure_open(struct event_sink *sink)
{
    if (sink->is_open)
        return true;
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", sink->fd);
    int fd = open(path, O_WRONLY | O_NOCTTY | O_CLOEXEC | (sink->is_fifo ? O_NONBLOCK : O_APPEND));
    if (fd < 0)
        return false;
    close(sink->fd);
    sink->fd = fd;
    return sink->is_open = true;
}

struct event_sink *event_sink_open(const char *path, GError **error)
{
    if (!event_sink_check_path(path, error))
        return NULL;
    int fd = open(path, O_PATH | O_CLOEXEC);
    if (fd < 0) {
        set_path_error(path, errno, error);
        return NULL;
    }
    struct stat status;
    struct event_sink *sink = g_new(struct event_sink, 1);
    *sink = (struct event_sink){ fd, fstat(fd, &status) == 0 && S_ISFIFO(status.st_mode),
                                 .backlog = G_QUEUE_INIT };
    ensure_open(sink);
    return sink;
}

int event_sink_fd(const struct event_sink *sink)
{
    return sink->fd;
}

void event_sink_free(struct event_sink *sink)
{
    close(sink->fd);
    g_queue_clear_full(&sink->backlog, g_free);
    g_free(sink);
}

static bool write_line(struct event_sink *sink, const char *line)
{
    ssize_t length = (ssize_t)strlen(line);
    ssize_t written = ensure_open(sink) ? TEMP_FAILURE_RETRY(write(sink->fd, line, length)) : -1;
    if (written == length)
        return true;
    sink->failure = written < 0 ? errno : ENOSPC;
    /* If the disk filled up in the middle of the line, remove the part that was written. */
    if (written > 0 && ftruncate(sink->fd, lseek(sink->fd, 0, SEEK_CUR) - written) != 0)
        sink->failure = errno;
    return false;
}

void event_sink_flush(struct event_sink *sink)
{
    for (struct queued_event *line;
         (line = g_queue_peek_head(&sink->backlog)) && write_line(sink, line->text);)
        g_free(g_queue_pop_head(&sink->backlog));
}

static void drop_one(struct event_sink *sink)
{
    GList *link = sink->backlog.head;
    while (link && !((struct queued_event *)link->data)->is_anomaly)
        link = link->next;
    g_free(g_queue_pop_nth(&sink->backlog, link ? g_queue_link_index(&sink->backlog, link) : 0));
    sink->dropped++;
}

void event_sink_put(struct event_sink *sink, const struct event *event)
{
    event_sink_flush(sink);
    if (sink->backlog.length == EVENT_SINK_BACKLOG)
        drop_one(sink);
    g_autofree char *text = event_format(event, sink->dropped);
    size_t size = strlen(text) + 1;
    struct queued_event *line = g_malloc(sizeof *line + size);
    line->is_anomaly = event->kind == EVENT_ANOMALY;
    memcpy(line->text, text, size);
    g_queue_push_tail(&sink->backlog, line);
    event_sink_flush(sink);
}

uint64_t event_sink_undelivered(const struct event_sink *sink, const char **why_ret)
{
    uint64_t count = sink->dropped + sink->backlog.length;
    if (count > 0 && sink->failure == EAGAIN)
        *why_ret = "the reader was too slow";
    else if (count > 0)
        *why_ret = sink->failure == ENXIO || sink->failure == EPIPE ? "there was no reader"
                                                                    : g_strerror(sink->failure);
    return count;
}

#include "watch/event_sink.h"

#include "common/error.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct waiting_line {
    bool is_anomaly;
    char text[];
};

struct outlet {
    int fd;
    bool is_fifo;
    bool is_open; /* until a FIFO has had a reader, `fd` only names it */
    GQueue backlog; /* of struct waiting_line */
    uint64_t dropped;
    int failure; /* the latest errno */
};

static bool refuse(const char *path, int code, GError **error)
{
    g_set_error(error, MPIWHY_ERROR, ERROR_USAGE, "cannot write events to %s: %s; name another file", path,
                g_strerror(code));
    return false;
}

bool outlet_check(const char *path, GError **error)
{
    struct stat status;
    if (stat(path, &status) == 0 && S_ISFIFO(status.st_mode))
        return access(path, W_OK) == 0 || refuse(path, errno, error);
    int fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_NOCTTY | O_CLOEXEC, 0666);
    if (fd < 0)
        return refuse(path, errno, error);
    close(fd);
    return true;
}

static bool connect_outlet(struct outlet *outlet)
{
    if (outlet->is_open)
        return true;
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", outlet->fd);
    int fd = open(path, O_WRONLY | O_NOCTTY | O_CLOEXEC | (outlet->is_fifo ? O_NONBLOCK : O_APPEND));
    if (fd < 0)
        return false;
    close(outlet->fd);
    outlet->fd = fd;
    return outlet->is_open = true;
}

struct outlet *outlet_open(const char *path, GError **error)
{
    if (!outlet_check(path, error))
        return NULL;
    int fd = open(path, O_PATH | O_CLOEXEC);
    if (fd < 0) {
        refuse(path, errno, error);
        return NULL;
    }
    struct stat status;
    struct outlet *outlet = g_new(struct outlet, 1);
    *outlet =
        (struct outlet){ fd, fstat(fd, &status) == 0 && S_ISFIFO(status.st_mode), .backlog = G_QUEUE_INIT };
    connect_outlet(outlet);
    return outlet;
}

int outlet_descriptor(const struct outlet *outlet)
{
    return outlet->fd;
}

void outlet_free(struct outlet *outlet)
{
    close(outlet->fd);
    g_queue_clear_full(&outlet->backlog, g_free);
    g_free(outlet);
}

static bool write_whole(struct outlet *outlet, const char *line)
{
    ssize_t length = (ssize_t)strlen(line);
    ssize_t written = connect_outlet(outlet) ? TEMP_FAILURE_RETRY(write(outlet->fd, line, length)) : -1;
    if (written == length)
        return true;
    outlet->failure = written < 0 ? errno : ENOSPC;
    /* A disk that fills up takes half a line. */
    if (written > 0 && ftruncate(outlet->fd, lseek(outlet->fd, 0, SEEK_CUR) - written) != 0)
        outlet->failure = errno;
    return false;
}

void outlet_flush(struct outlet *outlet)
{
    for (struct waiting_line *line;
         (line = g_queue_peek_head(&outlet->backlog)) && write_whole(outlet, line->text);)
        g_free(g_queue_pop_head(&outlet->backlog));
}

static void drop_one(struct outlet *outlet)
{
    GList *link = outlet->backlog.head;
    while (link && !((struct waiting_line *)link->data)->is_anomaly)
        link = link->next;
    g_free(g_queue_pop_nth(&outlet->backlog, link ? g_queue_link_index(&outlet->backlog, link) : 0));
    outlet->dropped++;
}

void outlet_put(struct outlet *outlet, const struct event *event)
{
    outlet_flush(outlet);
    if (outlet->backlog.length == OUTLET_BACKLOG)
        drop_one(outlet);
    g_autofree char *text = event_line(event, outlet->dropped);
    size_t size = strlen(text) + 1;
    struct waiting_line *line = g_malloc(sizeof *line + size);
    line->is_anomaly = event->kind == EVENT_ANOMALY;
    memcpy(line->text, text, size);
    g_queue_push_tail(&outlet->backlog, line);
    outlet_flush(outlet);
}

uint64_t outlet_undelivered(const struct outlet *outlet, const char **why_ret)
{
    uint64_t count = outlet->dropped + outlet->backlog.length;
    if (count > 0 && outlet->failure == EAGAIN)
        *why_ret = "the reader was too slow";
    else if (count > 0)
        *why_ret = outlet->failure == ENXIO || outlet->failure == EPIPE ? "there was no reader"
                                                                        : g_strerror(outlet->failure);
    return count;
}

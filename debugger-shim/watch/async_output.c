#include "watch/async_output.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

/* A reader that keeps up gets each report before what follows from it, such as the launcher's last words. */
#define PATIENCE_US (250 * G_TIME_SPAN_MILLISECOND)

struct parcel {
    int fd;
    size_t length;
    char text[];
};

/* The way to one file, with a thread of its own. */
struct route {
    GQueue backlog; /* of struct parcel */
    size_t backlog_bytes;
    size_t dropped_bytes; /* that have not been told of */
    bool is_writing;
};

static struct {
    pid_t pid;
    GMutex lock;
    GCond has_changed;
    struct route *routes[STDERR_FILENO + 1]; /* two descriptors of one file share theirs, to keep the order */
    bool has_failed;
} courier;

#define LOCK() g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&courier.lock)

/* A launcher may have made the file that it shares with us nonblocking. */
static bool write_all(int fd, const char *text, size_t length)
{
    for (const char *end = text + length; text < end;) {
        ssize_t written = write(fd, text, end - text);
        if (written >= 0)
            text += written;
        else if (errno == EAGAIN)
            poll(&(struct pollfd){ .fd = fd, .events = POLLOUT }, 1, -1);
        else if (errno != EINTR)
            return false;
    }
    return true;
}

/* print_warning() would put it behind the backlog. */
static void remark(const char *what, const char *detail, const char *advice)
{
    g_autofree char *line =
        g_strdup_printf("%s: %s: %s; %s\n", program_invocation_short_name, what, detail, advice);
    write_all(STDERR_FILENO, line, strlen(line));
}

static struct parcel *take_oldest(struct route *route)
{
    struct parcel *parcel = g_queue_pop_head(&route->backlog);
    route->backlog_bytes -= parcel->length;
    return parcel;
}

static struct parcel *await_parcel(struct route *route, size_t *ret_dropped_bytes)
{
    LOCK();
    route->is_writing = false;
    g_cond_broadcast(&courier.has_changed);
    while (route->backlog.length == 0)
        g_cond_wait(&courier.has_changed, &courier.lock);
    route->is_writing = true;
    *ret_dropped_bytes = route->dropped_bytes;
    route->dropped_bytes = 0;
    return take_oldest(route);
}

static void note_failure(int code)
{
    if (!courier_has_failed())
        remark("cannot write the report", g_strerror(code), "send it somewhere else");
    LOCK();
    courier.has_failed = true;
}

static _Noreturn void *deliver(void *route)
{
    for (;;) {
        size_t dropped_bytes;
        g_autofree struct parcel *parcel = await_parcel(route, &dropped_bytes);
        g_autofree char *dropped = dropped_bytes > 0 ? g_format_size(dropped_bytes) : NULL;
        if (dropped)
            remark("dropped earlier reports", dropped, "the reader was too slow");
        if (!write_all(parcel->fd, parcel->text, parcel->length) && parcel->fd == STDOUT_FILENO)
            note_failure(errno);
    }
}

static bool is_idle(const struct route *route)
{
    return route->backlog.length == 0 && !route->is_writing;
}

/* With the lock held. */
static bool await_idle(const struct route *route, gint64 deadline_us)
{
    while (!is_idle(route) && g_cond_wait_until(&courier.has_changed, &courier.lock, deadline_us))
        continue;
    return is_idle(route);
}

static void send_text(int fd, const char *text, size_t length)
{
    struct parcel *parcel = g_malloc(sizeof *parcel + length);
    *parcel = (struct parcel){ fd, length };
    memcpy(parcel->text, text, length);
    LOCK();
    struct route *route = courier.routes[fd];
    bool has_kept_up = is_idle(route);
    while (route->backlog.length > 0 && route->backlog_bytes + length > COURIER_BACKLOG_BYTES) {
        g_autofree struct parcel *oldest = take_oldest(route);
        route->dropped_bytes += oldest->length;
    }
    g_queue_push_tail(&route->backlog, parcel);
    route->backlog_bytes += length;
    g_cond_broadcast(&courier.has_changed);
    if (has_kept_up)
        await_idle(route, g_get_monotonic_time() + PATIENCE_US);
}

static ssize_t accept_text(void *cookie, const char *text, size_t length)
{
    /* The threads are not in a forked child, such as the one in which a foreign DLL runs. */
    if (getpid() == courier.pid)
        send_text(GPOINTER_TO_INT(cookie), text, length);
    else
        write_all(GPOINTER_TO_INT(cookie), text, length);
    return (ssize_t)length;
}

static FILE *open_stream(int fd, int buffering)
{
    FILE *stream = fopencookie(GINT_TO_POINTER(fd), "w", (cookie_io_functions_t){ .write = accept_text });
    setvbuf(stream, NULL, buffering, 0);
    return stream;
}

static struct route *open_route(void)
{
    struct route *route = g_new0(struct route, 1);
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    g_thread_unref(g_thread_new("courier", deliver, route));
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return route;
}

static bool is_same_file(int fd, int other_fd)
{
    struct stat one, other;
    return fstat(fd, &one) == 0 && fstat(other_fd, &other) == 0 && one.st_dev == other.st_dev &&
           one.st_ino == other.st_ino;
}

void courier_start(void)
{
    courier.pid = getpid();
    courier.routes[STDOUT_FILENO] = open_route();
    courier.routes[STDERR_FILENO] =
        is_same_file(STDOUT_FILENO, STDERR_FILENO) ? courier.routes[STDOUT_FILENO] : open_route();
    stdout = open_stream(STDOUT_FILENO, _IOFBF);
    stderr = open_stream(STDERR_FILENO, _IOLBF); /* whole lines, since the job writes there too */
}

bool courier_await(gint64 patience_us)
{
    gint64 deadline_us = g_get_monotonic_time() + patience_us;
    LOCK();
    return await_idle(courier.routes[STDOUT_FILENO], deadline_us) &&
           await_idle(courier.routes[STDERR_FILENO], deadline_us);
}

bool courier_has_failed(void)
{
    LOCK();
    return courier.has_failed;
}

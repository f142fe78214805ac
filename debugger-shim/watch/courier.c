#include "watch/courier.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

/* A reader that keeps up gets each report before what follows from it, such as the launcher's last words. */
#define PATIENCE_US (250 * G_TIME_SPAN_MILLISECOND)

struct parcel {
    int fd;
    size_t length;
    char text[];
};

static struct {
    pid_t pid;
    GMutex lock;
    GCond has_changed;
    GQueue backlog; /* of struct parcel */
    size_t backlog_bytes;
    size_t dropped_bytes; /* that have not been told of */
    bool is_writing;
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

/* text_complain() would put it behind the backlog. */
static void remark(const char *what, const char *detail, const char *advice)
{
    g_autofree char *line =
        g_strdup_printf("%s: %s: %s; %s\n", program_invocation_short_name, what, detail, advice);
    write_all(STDERR_FILENO, line, strlen(line));
}

static struct parcel *take_oldest(void)
{
    struct parcel *parcel = g_queue_pop_head(&courier.backlog);
    courier.backlog_bytes -= parcel->length;
    return parcel;
}

static struct parcel *await_parcel(size_t *ret_dropped_bytes)
{
    LOCK();
    courier.is_writing = false;
    g_cond_broadcast(&courier.has_changed);
    while (courier.backlog.length == 0)
        g_cond_wait(&courier.has_changed, &courier.lock);
    courier.is_writing = true;
    *ret_dropped_bytes = courier.dropped_bytes;
    courier.dropped_bytes = 0;
    return take_oldest();
}

static void note_failure(int code)
{
    if (!courier_has_failed())
        remark("cannot write the report", g_strerror(code), "send it somewhere else");
    LOCK();
    courier.has_failed = true;
}

static _Noreturn void *deliver(G_GNUC_UNUSED void *nothing)
{
    for (;;) {
        size_t dropped_bytes;
        g_autofree struct parcel *parcel = await_parcel(&dropped_bytes);
        g_autofree char *dropped = dropped_bytes > 0 ? g_format_size(dropped_bytes) : NULL;
        if (dropped)
            remark("dropped earlier reports", dropped, "the reader was too slow");
        if (!write_all(parcel->fd, parcel->text, parcel->length) && parcel->fd == STDOUT_FILENO)
            note_failure(errno);
    }
}

static bool is_idle(void)
{
    return courier.backlog.length == 0 && !courier.is_writing;
}

/* Returns whether the reader had kept up until now. */
static bool enqueue(int fd, const char *text, size_t length)
{
    struct parcel *parcel = g_malloc(sizeof *parcel + length);
    *parcel = (struct parcel){ fd, length };
    memcpy(parcel->text, text, length);
    LOCK();
    bool was_idle = is_idle();
    while (courier.backlog.length > 0 && courier.backlog_bytes + length > COURIER_BACKLOG_BYTES) {
        g_autofree struct parcel *oldest = take_oldest();
        courier.dropped_bytes += oldest->length;
    }
    g_queue_push_tail(&courier.backlog, parcel);
    courier.backlog_bytes += length;
    g_cond_broadcast(&courier.has_changed);
    return was_idle;
}

static ssize_t accept_text(void *cookie, const char *text, size_t length)
{
    /* The thread is not in a forked child, such as the one in which a foreign DLL runs. */
    if (getpid() != courier.pid)
        write_all(GPOINTER_TO_INT(cookie), text, length);
    else if (enqueue(GPOINTER_TO_INT(cookie), text, length))
        courier_await(PATIENCE_US);
    return (ssize_t)length;
}

static FILE *open_stream(int fd, int buffering)
{
    FILE *stream = fopencookie(GINT_TO_POINTER(fd), "w", (cookie_io_functions_t){ .write = accept_text });
    setvbuf(stream, NULL, buffering, 0);
    return stream;
}

void courier_start(void)
{
    courier.pid = getpid();
    stdout = open_stream(STDOUT_FILENO, _IOFBF);
    stderr = open_stream(STDERR_FILENO, _IOLBF); /* whole lines, since the job writes there too */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    g_thread_unref(g_thread_new("courier", deliver, NULL));
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

bool courier_await(gint64 patience_us)
{
    gint64 deadline_us = g_get_monotonic_time() + patience_us;
    LOCK();
    while (!is_idle() && g_cond_wait_until(&courier.has_changed, &courier.lock, deadline_us))
        continue;
    return is_idle();
}

bool courier_has_failed(void)
{
    LOCK();
    return courier.has_failed;
}

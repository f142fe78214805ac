#include "watch/async_output.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

/* A flush waits this long, so that a fast reader sees a report before its effects, such as the launcher's
 * message about killed ranks. */
#define FLUSH_TIMEOUT_US (250 * G_TIME_SPAN_MILLISECOND)

struct output_chunk {
    int fd;
    size_t length;
    char text[];
};

/* The text that waits for one file. Each queue has a thread of its own. */
struct output_queue {
    GQueue backlog; /* of struct output_chunk */
    size_t backlog_bytes;
    size_t dropped_bytes; /* since the last warning about it */
    bool is_writing;
};

static struct {
    pid_t pid;
    GMutex lock;
    GCond has_changed;
    struct output_queue *queues[STDERR_FILENO + 1]; /* shared if both are one file, to keep the order */
    bool has_failed;
} output;

#define LOCK() g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&output.lock)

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

/* print_warning() would queue the warning behind the backlog. */
static void warn_directly(const char *what, const char *detail, const char *advice)
{
    g_autofree char *line =
        g_strdup_printf("%s: %s: %s; %s\n", program_invocation_short_name, what, detail, advice);
    write_all(STDERR_FILENO, line, strlen(line));
}

static struct output_chunk *take_oldest(struct output_queue *queue)
{
    struct output_chunk *chunk = g_queue_pop_head(&queue->backlog);
    queue->backlog_bytes -= chunk->length;
    return chunk;
}

static struct output_chunk *wait_for_chunk(struct output_queue *queue, size_t *dropped_bytes_ret)
{
    LOCK();
    queue->is_writing = false;
    g_cond_broadcast(&output.has_changed);
    while (queue->backlog.length == 0)
        g_cond_wait(&output.has_changed, &output.lock);
    queue->is_writing = true;
    *dropped_bytes_ret = queue->dropped_bytes;
    queue->dropped_bytes = 0;
    return take_oldest(queue);
}

static void report_failure(int code)
{
    if (!async_output_has_failed())
        warn_directly("cannot write the report", g_strerror(code), "send it somewhere else");
    LOCK();
    output.has_failed = true;
}

static _Noreturn void *writer_main(void *queue)
{
    for (;;) {
        size_t dropped_bytes;
        g_autofree struct output_chunk *chunk = wait_for_chunk(queue, &dropped_bytes);
        g_autofree char *dropped = dropped_bytes > 0 ? g_format_size(dropped_bytes) : NULL;
        if (dropped)
            warn_directly("dropped earlier reports", dropped, "the reader was too slow");
        if (!write_all(chunk->fd, chunk->text, chunk->length) && chunk->fd == STDOUT_FILENO)
            report_failure(errno);
    }
}

static bool is_idle(const struct output_queue *queue)
{
    return queue->backlog.length == 0 && !queue->is_writing;
}

/* The caller holds the lock. */
static bool wait_until_idle(const struct output_queue *queue, gint64 deadline_us)
{
    while (!is_idle(queue) && g_cond_wait_until(&output.has_changed, &output.lock, deadline_us))
        continue;
    return is_idle(queue);
}

static void enqueue(int fd, const char *text, size_t length)
{
    struct output_chunk *chunk = g_malloc(sizeof *chunk + length);
    *chunk = (struct output_chunk){ fd, length };
    memcpy(chunk->text, text, length);
    LOCK();
    struct output_queue *queue = output.queues[fd];
    bool has_kept_up = is_idle(queue);
    while (queue->backlog.length > 0 && queue->backlog_bytes + length > ASYNC_OUTPUT_BACKLOG_BYTES) {
        g_autofree struct output_chunk *oldest = take_oldest(queue);
        queue->dropped_bytes += oldest->length;
    }
    g_queue_push_tail(&queue->backlog, chunk);
    queue->backlog_bytes += length;
    g_cond_broadcast(&output.has_changed);
    if (has_kept_up)
        wait_until_idle(queue, g_get_monotonic_time() + FLUSH_TIMEOUT_US);
}

static ssize_t stream_write(void *cookie, const char *text, size_t length)
{
    /* A forked child, such as the one that runs another vendor's DLL, does not have the writer threads. */
    if (getpid() == output.pid)
        enqueue(GPOINTER_TO_INT(cookie), text, length);
    else
        write_all(GPOINTER_TO_INT(cookie), text, length);
    return (ssize_t)length;
}

static FILE *open_stream(int fd, int buffering)
{
    FILE *stream = fopencookie(GINT_TO_POINTER(fd), "w", (cookie_io_functions_t){ .write = stream_write });
    setvbuf(stream, NULL, buffering, 0);
    return stream;
}

static struct output_queue *queue_new(void)
{
    struct output_queue *queue = g_new0(struct output_queue, 1);
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    g_thread_unref(g_thread_new("output", writer_main, queue));
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return queue;
}

static bool is_same_file(int fd, int other_fd)
{
    struct stat one, other;
    return fstat(fd, &one) == 0 && fstat(other_fd, &other) == 0 && one.st_dev == other.st_dev &&
           one.st_ino == other.st_ino;
}

void async_output_start(void)
{
    output.pid = getpid();
    output.queues[STDOUT_FILENO] = queue_new();
    output.queues[STDERR_FILENO] =
        is_same_file(STDOUT_FILENO, STDERR_FILENO) ? output.queues[STDOUT_FILENO] : queue_new();
    stdout = open_stream(STDOUT_FILENO, _IOFBF);
    stderr = open_stream(STDERR_FILENO, _IOLBF); /* in complete lines, since the job writes there too */
}

bool async_output_wait(gint64 timeout_us)
{
    gint64 deadline_us = g_get_monotonic_time() + timeout_us;
    LOCK();
    return wait_until_idle(output.queues[STDOUT_FILENO], deadline_us) &&
           wait_until_idle(output.queues[STDERR_FILENO], deadline_us);
}

bool async_output_has_failed(void)
{
    LOCK();
    return output.has_failed;
}

#include "common/timed_file.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

enum { TIMEOUT_US = 3000000 };

/* The thread that does the work shares it, and may outlive the caller's interest in it. */
struct request {
    char *path;
    bool wants_real_path, wants_text;
    size_t max;

    bool is_done, is_late; /* guarded by `lock` */
    bool exists;
    struct stat status;
    char *real_path;
    GString *text;
};

static GMutex lock;
static GCond done;
static int late_count;

static void clear_request(void *data)
{
    struct request *request = data;
    g_free(request->path);
    free(request->real_path);
    if (request->text)
        g_string_free(request->text, TRUE);
}

static void release(struct request *request)
{
    g_atomic_rc_box_release_full(request, clear_request);
}

static GString *read_end(int handle, off_t file_size, size_t max)
{
    g_autofree char *own = g_strdup_printf("/proc/self/fd/%d", handle);
    int file = open(own, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return NULL;
    size_t size = MIN((size_t)file_size, max);
    GString *text = g_string_set_size(g_string_new(NULL), size);
    ssize_t count = size ? pread(file, text->str, size, file_size - (off_t)size) : 0;
    close(file);
    return g_string_truncate(text, MAX(count, 0));
}

/* O_PATH opens nothing, so a file that has meanwhile become a pipe or a device is left alone. */
static void *serve(void *data)
{
    struct request *request = data;
    int handle = open(request->path, O_PATH | O_CLOEXEC);
    request->exists = handle >= 0 && fstat(handle, &request->status) == 0;
    if (request->exists && request->wants_real_path)
        request->exists = (request->real_path = realpath(request->path, NULL)) != NULL;
    if (request->exists && request->wants_text && S_ISREG(request->status.st_mode))
        request->text = read_end(handle, request->status.st_size, request->max);
    if (handle >= 0)
        close(handle);
    g_mutex_lock(&lock);
    request->is_done = true;
    late_count -= request->is_late;
    g_cond_broadcast(&done);
    g_mutex_unlock(&lock);
    release(request);
    return NULL;
}

/* Signals are for the threads that expect them. Without a thread, the work is done with no time limit. */
static GThread *start(struct request *request)
{
    sigset_t all, earlier;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &earlier);
    GThread *thread = g_thread_try_new("file", serve, g_atomic_rc_box_acquire(request), NULL);
    pthread_sigmask(SIG_SETMASK, &earlier, NULL);
    if (!thread)
        serve(request);
    return thread;
}

static bool is_stuck(void)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    return late_count > 0;
}

static bool await_request(struct request *request)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    int64_t deadline = g_get_monotonic_time() + TIMEOUT_US;
    while (!request->is_done && g_cond_wait_until(&done, &lock, deadline))
        continue;
    request->is_late = !request->is_done;
    late_count += request->is_late;
    return request->is_done;
}

/* Returns the finished request, or NULL if the file was not found in time. */
static struct request *run(const char *path, struct request model)
{
    if (is_stuck())
        return NULL;
    struct request *request = g_atomic_rc_box_dup(sizeof model, &model);
    request->path = g_strdup(path);
    GThread *thread = start(request);
    bool is_done = await_request(request);
    /* A thread that is still ending may hold a lock that a child of the next fork needs. */
    if (thread && is_done)
        g_thread_join(thread);
    else if (thread)
        g_thread_unref(thread);
    if (is_done && request->exists)
        return request;
    release(request);
    return NULL;
}

bool timed_file_stat(const char *path, struct stat *status_ret, char **real_path_ret)
{
    struct request *request = run(path, (struct request){ .wants_real_path = real_path_ret != NULL });
    if (!request)
        return false;
    *status_ret = request->status;
    if (real_path_ret)
        *real_path_ret = g_strdup(request->real_path);
    release(request);
    return true;
}

GString *timed_file_read_end(const char *path, size_t max, struct stat *status_ret)
{
    struct request *request = run(path, (struct request){ .wants_text = true, .max = max });
    if (!request)
        return NULL;
    *status_ret = request->status;
    GString *text = g_steal_pointer(&request->text);
    release(request);
    return text;
}

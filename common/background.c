#include "common/background.h"

#include <fcntl.h>
#include <glib.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <unistd.h>

enum { MAX_THREADS = 4, MIN_TASKS_PER_THREAD = 4, STACK_BYTES = 1 << 20, DESCRIPTORS = 512 };

struct background {
    void (*task)(size_t index, void *data);
    void *data;
    size_t count;
    _Atomic size_t next;
    pthread_t threads[MAX_THREADS];
    size_t thread_count;
    pthread_mutex_t lock;
    pthread_cond_t has_progressed;
    _Atomic bool is_done[];
};

/* False when none is left. */
static bool do_next_task(struct background *background)
{
    size_t index = background->next++;
    if (index >= background->count)
        return false;
    background->task(index, background->data);
    pthread_mutex_lock(&background->lock);
    background->is_done[index] = true;
    pthread_cond_signal(&background->has_progressed);
    pthread_mutex_unlock(&background->lock);
    return true;
}

static void *do_tasks(void *background)
{
    while (do_next_task(background))
        continue;
    return NULL;
}

/* A new thread would often wait for its creator's processor, for longer than the work takes. */
static cpu_set_t other_processors(void)
{
    cpu_set_t others;
    int own = sched_getcpu();
    if (own < 0 || sched_getaffinity(0, sizeof others, &others) != 0)
        CPU_ZERO(&others);
    else
        CPU_CLR(own, &others);
    return others;
}

/* Linux takes milliseconds to enlarge a table of descriptors that threads share, so that is done first. */
static void reserve_descriptors(void)
{
    int fd = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, DESCRIPTORS - 1);
    if (fd >= 0)
        close(fd);
}

/* Signals are for the threads that expect them. */
static void start_threads(struct background *background)
{
    cpu_set_t processors = other_processors();
    size_t wanted = MIN(background->count / MIN_TASKS_PER_THREAD, MAX_THREADS);
    wanted = MIN(wanted, (size_t)CPU_COUNT(&processors));
    if (wanted == 0)
        return;
    reserve_descriptors();
    sigset_t all, earlier;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &earlier);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    pthread_attr_setaffinity_np(&attributes, sizeof processors, &processors);
    while (background->thread_count < wanted && pthread_create(&background->threads[background->thread_count],
                                                               &attributes, do_tasks, background) == 0)
        background->thread_count++;
    pthread_attr_destroy(&attributes);
    pthread_sigmask(SIG_SETMASK, &earlier, NULL);
}

struct background *background_start(size_t count, void (*task)(size_t index, void *data), void *data)
{
    struct background *background = g_malloc0(sizeof *background + count * sizeof background->is_done[0]);
    *background = (struct background){ task, data, count, .lock = PTHREAD_MUTEX_INITIALIZER,
                                       .has_progressed = PTHREAD_COND_INITIALIZER };
    start_threads(background);
    return background;
}

void background_wait(struct background *background, size_t index)
{
    while (!background->is_done[index] && do_next_task(background))
        continue;
    pthread_mutex_lock(&background->lock);
    while (!background->is_done[index])
        pthread_cond_wait(&background->has_progressed, &background->lock);
    pthread_mutex_unlock(&background->lock);
}

void background_free(struct background *background)
{
    background->next = background->count;
    for (size_t i = 0; i < background->thread_count; i++)
        pthread_join(background->threads[i], NULL);
    g_free(background);
}

/* Steps for further threads, and the ways in which one sleeps until another wakes it. */
#include "interpreter.h"

#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdint.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

static pthread_t threads[SLOTS];
static sem_t own_semaphores[SLOTS];

static void *run_own_steps(void *thread)
{
    run_thread((int)(intptr_t)thread);
    return NULL;
}

static void spawn(const char *line)
{
    intptr_t thread = number(line, "thread");
    require(pthread_create(&threads[thread], NULL, run_own_steps, (void *)thread) == 0, line, "no thread");
}

static void join(const char *line)
{
    pthread_join(threads[number(line, "thread")], NULL);
}

/* A shared one lies in a file that every rank maps. */
static sem_t *semaphore_of(const char *line)
{
    if (!number(line, "shared"))
        return &own_semaphores[number(line, "semaphore")];
    int file = open("semaphores", O_RDWR | O_CREAT, 0600);
    require(file >= 0 && ftruncate(file, sizeof own_semaphores) == 0, line, "no file");
    sem_t *all = mmap(NULL, sizeof own_semaphores, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    require(all != MAP_FAILED, line, "no mapping");
    close(file);
    return &all[number(line, "semaphore")];
}

static void make_semaphore(const char *line)
{
    sem_init(semaphore_of(line), number(line, "shared"), 0);
}

static void sleep_until_woken(const char *line)
{
    require(sem_wait(semaphore_of(line)) == 0, line, "an interrupted wait");
}

/* Nobody wakes it. */
static void sleep_until_timeout(const char *line)
{
    enum { NS_PER_S = 1000000000 };
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    long ns = now.tv_nsec + 1000000L * number(line, "ms");
    sem_timedwait(semaphore_of(line), &(struct timespec){ now.tv_sec + ns / NS_PER_S, ns % NS_PER_S });
}

static void wake(const char *line)
{
    sem_post(semaphore_of(line));
}

/* As the workers of OpenBLAS do. */
static pthread_mutex_t pool_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t pool_has_news = PTHREAD_COND_INITIALIZER;
static bool is_pool_closed;

static void idle_in_pool(const char *line)
{
    pthread_mutex_lock(&pool_lock);
    while (!is_pool_closed)
        pthread_cond_wait(&pool_has_news, &pool_lock);
    pthread_mutex_unlock(&pool_lock);
}

static void close_pool(const char *line)
{
    pthread_mutex_lock(&pool_lock);
    is_pool_closed = true;
    pthread_cond_broadcast(&pool_has_news);
    pthread_mutex_unlock(&pool_lock);
}

static double seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec + now.tv_nsec / 1e9;
}

struct turns {
    pthread_mutex_t lock;
    pthread_cond_t has_changed;
    unsigned count;
    double end;
    bool is_over;
};

static void take_every_other_turn(struct turns *turns, unsigned own)
{
    pthread_mutex_lock(&turns->lock);
    while (!turns->is_over) {
        if (turns->count % 2 == own) {
            turns->count++;
            turns->is_over = seconds_now() > turns->end;
            pthread_cond_signal(&turns->has_changed);
        } else {
            pthread_cond_wait(&turns->has_changed, &turns->lock);
        }
    }
    pthread_mutex_unlock(&turns->lock);
}

static void *take_odd_turns(void *turns)
{
    take_every_other_turn(turns, 1);
    return NULL;
}

/* Two threads wake each other. Read one after the other, both can seem to be idle. */
static void take_turns(const char *line)
{
    struct turns turns = { PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER,
                           .end = seconds_now() + number(line, "ms") / 1000.0 };
    pthread_t partner;
    require(pthread_create(&partner, NULL, take_odd_turns, &turns) == 0, line, "no thread");
    take_every_other_turn(&turns, 0);
    pthread_join(partner, NULL);
}

static int query(void *state, MPI_Status *status)
{
    MPI_Status_set_cancelled(status, 0);
    return MPI_Status_set_elements(status, MPI_BYTE, 0);
}

static int release(void *state)
{
    return MPI_SUCCESS;
}

static int cancel(void *state, int is_complete)
{
    return MPI_SUCCESS;
}

static MPI_Request generalized[SLOTS];

static void finish_generalized(struct operation *operation, const MPI_Status *status)
{
    require(operation->request == MPI_REQUEST_NULL, operation->line, "not freed");
}

static void start_generalized(const char *line)
{
    MPI_Request *request = &begin_operation(line, finish_generalized, NULL)->request;
    MPI_Grequest_start(query, release, cancel, NULL, request);
    generalized[number(line, "request")] = *request;
}

static void complete_generalized(const char *line)
{
    MPI_Grequest_complete(generalized[number(line, "request")]);
}

const struct step thread_steps[] = { { "spawn", spawn },
                                     { "join", join },
                                     { "semaphore", make_semaphore },
                                     { "sleep", sleep_until_woken },
                                     { "timed_sleep", sleep_until_timeout },
                                     { "wake", wake },
                                     { "idle", idle_in_pool },
                                     { "close_pool", close_pool },
                                     { "take_turns", take_turns },
                                     { "grequest_start", start_generalized },
                                     { "grequest_complete", complete_generalized },
                                     { 0 } };

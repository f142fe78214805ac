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
                                     { "grequest_start", start_generalized },
                                     { "grequest_complete", complete_generalized },
                                     { 0 } };

/* For one rank. Prints whether the recorder is there, and the seconds of CPU time that some work on COUNT
 * requests, communicators or threads takes.
 *
 *   time_many_objects WORK COUNT
 */
#include <dlfcn.h>
#include <mpi.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* Those that are timed, half way through the array, where a call costs what it does on average. */
enum { CALLS = 2000 };

static int count;
static MPI_Request *requests;
static int *indices;
static double began, seconds;

static void require(bool condition, const char *message)
{
    if (!condition) {
        fprintf(stderr, "%s\n", message);
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
}

static double cpu_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void start_clock(void)
{
    began = cpu_seconds();
}

static void stop_clock(void)
{
    seconds = cpu_seconds() - began;
}

static void post_receives(void)
{
    for (int i = 0; i < count; i++)
        MPI_Irecv(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, &requests[i]);
}

static void send_one(void)
{
    MPI_Send(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD);
}

/* Each of these makes one call that follows one message. */
static void wait_any(void)
{
    int index;
    MPI_Waitany(count, requests, &index, MPI_STATUS_IGNORE);
}

static void wait_any_and_erase(void)
{
    int index;
    MPI_Waitany(count--, requests, &index, MPI_STATUS_IGNORE);
    memmove(requests + index, requests + index + 1, (count - index) * sizeof(MPI_Request));
}

static void test_any(void)
{
    int index, flag;
    MPI_Testany(count, requests, &index, &flag, MPI_STATUS_IGNORE);
}

static void wait_some(void)
{
    int done;
    MPI_Waitsome(count, requests, &done, indices, MPI_STATUSES_IGNORE);
}

static void test_some(void)
{
    int done;
    MPI_Testsome(count, requests, &done, indices, MPI_STATUSES_IGNORE);
}

static void test_all(void)
{
    int flag;
    MPI_Testall(count, requests, &flag, MPI_STATUSES_IGNORE);
}

static void call_on_array(void (*call)(void))
{
    int finished = (count - CALLS) / 2, unsent = count - finished - CALLS;
    require(finished > 0, "too few requests");
    post_receives();
    for (int i = 0; i < finished; i++)
        send_one();
    MPI_Waitall(finished, requests, MPI_STATUSES_IGNORE);
    start_clock();
    for (int i = 0; i < CALLS; i++) {
        send_one();
        call();
    }
    stop_clock();
    while (unsent-- > 0)
        send_one();
    MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
}

static void *wait_for_all(void *unused)
{
    MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
    return unused;
}

/* Another thread waits for them meanwhile. */
static void cancel(void (*unused)(void))
{
    (void)unused;
    post_receives();
    MPI_Request *copies = memcpy(requests + count, requests, count * sizeof(MPI_Request));
    pthread_t waiter;
    start_clock();
    pthread_create(&waiter, NULL, wait_for_all, NULL);
    for (int i = 0; i < count; i++)
        MPI_Cancel(&copies[i]);
    pthread_join(waiter, NULL);
    stop_clock();
}

static void use_communicators(void (*unused)(void))
{
    (void)unused;
    MPI_Comm *comms = calloc(count, sizeof(MPI_Comm));
    for (int i = 0; i < count; i++)
        MPI_Comm_dup(MPI_COMM_SELF, &comms[i]);
    start_clock();
    for (int i = 0; i < 10 * count; i++)
        MPI_Sendrecv(NULL, 0, MPI_INT, 0, 0, NULL, 0, MPI_INT, 0, 0, comms[i % count], MPI_STATUS_IGNORE);
    stop_clock();
    free(comms);
}

static pthread_barrier_t all_have_called;

static void *call_once(void *unused)
{
    MPI_Send(NULL, 0, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD);
    pthread_barrier_wait(&all_have_called);
    return unused;
}

static void start_threads(void (*unused)(void))
{
    (void)unused;
    enum { STACK_BYTES = 256 << 10 };
    pthread_t *threads = calloc(count, sizeof *threads);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    pthread_barrier_init(&all_have_called, NULL, count);
    start_clock();
    for (int i = 0; i < count; i++)
        require(pthread_create(&threads[i], &attributes, call_once, NULL) == 0, "too many threads");
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    stop_clock();
    free(threads);
}

int main(int argc, char **argv)
{
    static const struct work {
        const char *name;
        void (*run)(void (*call)(void)), (*call)(void);
        bool has_threads;
    } works[] = { { "waitany", call_on_array, wait_any },
                  { "erase", call_on_array, wait_any_and_erase },
                  { "testany", call_on_array, test_any },
                  { "waitsome", call_on_array, wait_some },
                  { "testsome", call_on_array, test_some },
                  { "testall", call_on_array, test_all },
                  { "cancel", cancel, .has_threads = true },
                  { "communicators", use_communicators },
                  { "threads", start_threads, .has_threads = true },
                  { NULL } };
    const struct work *work = works;
    while (work->name && (argc != 3 || strcmp(work->name, argv[1]) != 0))
        work++;
    int provided;
    MPI_Init_thread(&argc, &argv, work->has_threads ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &provided);
    require(work->name, "usage: time_many_objects WORK COUNT");
    count = atoi(argv[2]);
    requests = calloc(2 * (size_t)count, sizeof(MPI_Request));
    indices = calloc(count, sizeof *indices);
    work->run(work->call);
    printf("%s %.6f 0\n", dlsym(RTLD_DEFAULT, "mpiwhy_state") ? "recorded" : "bare", seconds);
    return MPI_Finalize();
}

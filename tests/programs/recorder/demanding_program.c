/* demanding_program CASE: does what the recorder's stacks and lookups could get in the way of. */
#include <dlfcn.h>
#include <link.h>
#include <mpi.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SIGNALS = 100, PAGE_BYTES = 4096 };

static _Atomic int handled;

static void exchange(void)
{
    MPI_Sendrecv_replace(&(int){ 0 }, 1, MPI_INT, 0, 0, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);
}

static void use_large_frame(int signal)
{
    volatile char frame[3 << 20];
    for (size_t end = sizeof frame; end > 0; end -= PAGE_BYTES)
        frame[end - 1] = (char)signal;
    handled++;
}

static bool handle_signals(void)
{
    signal(SIGPROF, use_large_frame);
    setitimer(ITIMER_PROF, &(struct itimerval){ { 0, 2000 }, { 0, 2000 } }, NULL);
    while (handled < SIGNALS)
        exchange();
    return setitimer(ITIMER_PROF, &(struct itimerval){ 0 }, NULL) == 0;
}

static bool grow_heap(void)
{
    enum { STEPS = 24, STEP_BYTES = 64 << 20 };
    for (int i = 0; i < STEPS; i++)
        if (sbrk(STEP_BYTES) == (void *)-1)
            return false;
    return true;
}

static pthread_barrier_t barrier;

static int stay_in_list(struct dl_phdr_info *library, size_t size, void *data)
{
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
    return 1;
}

static void *list_libraries(void *unused)
{
    dl_iterate_phdr(stay_in_list, NULL);
    return NULL;
}

/* The child inherits the lock of the loader's list from a thread that it lacks. */
static bool look_up_in_child(void)
{
    pthread_t thread;
    int status;
    void *library = dlopen("libm.so.6", RTLD_NOW);
    if (!dlsym(library, "cos"))
        return false;
    pthread_barrier_init(&barrier, NULL, 2);
    pthread_create(&thread, NULL, list_libraries, NULL);
    pthread_barrier_wait(&barrier);
    pid_t child = fork();
    if (child == 0)
        _exit(!dlsym(library, "sin"));
    pthread_barrier_wait(&barrier);
    pthread_join(thread, NULL);
    return waitpid(child, &status, 0) == child && status == 0;
}

/* A callback in Python, such as threadpoolctl's, waits for the GIL while it holds that lock. */
static bool make_collective_beside_loader(void)
{
    pthread_t thread;
    MPI_Barrier(MPI_COMM_WORLD);
    pthread_barrier_init(&barrier, NULL, 2);
    pthread_create(&thread, NULL, list_libraries, NULL);
    pthread_barrier_wait(&barrier);
    MPI_Barrier(MPI_COMM_WORLD);
    pthread_barrier_wait(&barrier);
    return pthread_join(thread, NULL) == 0;
}

#ifdef WITH_COLLECTOR
static char *stack_start;
static size_t stack_bytes;
static _Atomic bool was_elsewhere;

static void check_stack(int signal)
{
    was_elsewhere |= (size_t)((char *)__builtin_frame_address(0) - stack_start) > stack_bytes;
    handled++;
}

static void *collect(void *thread)
{
    for (; handled < SIGNALS; usleep(200))
        pthread_kill(*(pthread_t *)thread, SIGPWR);
    return NULL;
}

static bool meet_collector(void)
{
    pthread_t self = pthread_self(), collector;
    pthread_attr_t attributes;
    pthread_getattr_np(self, &attributes);
    pthread_attr_getstack(&attributes, (void **)&stack_start, &stack_bytes);
    signal(SIGPWR, check_stack);
    pthread_create(&collector, NULL, collect, &self);
    while (handled < SIGNALS)
        exchange();
    pthread_join(collector, NULL);
    return !was_elsewhere;
}
#endif

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        bool (*works)(void);
    } modes[] = {
        { "large_handler", handle_signals }, { "large_heap", grow_heap },
        { "forks", look_up_in_child },       { "busy_loader", make_collective_beside_loader },
#ifdef WITH_COLLECTOR
        { "collector", meet_collector },
#endif
    };
    /* MPI's threads may have stacks that are too small for the handler. */
    sigset_t timer;
    sigemptyset(&timer);
    sigaddset(&timer, SIGPROF);
    pthread_sigmask(SIG_BLOCK, &timer, NULL);
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &(int){ 0 });
    pthread_sigmask(SIG_UNBLOCK, &timer, NULL);
    for (size_t i = 0; i < sizeof modes / sizeof *modes; i++)
        if (strcmp(argv[1], modes[i].name) == 0)
            puts(modes[i].works() ? "works" : "fails");
    return MPI_Finalize();
}

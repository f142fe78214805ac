#include "mpir/recorder/threads.h"

#include "mpir/recorder/operations.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

static THREAD_LOCAL struct thread *current;
static pthread_key_t exit_hook;

static void retire(void *record)
{
    struct thread *thread = record;
    state_expect_threads(); /* the program does not order a thread's end with the calls of others */
    state_begin_update();
    for (size_t i = 0; i < POLLED_PROBES; i++)
        operations_discard(thread->polled_probes[i]);
    *thread = (struct thread){ .next = thread->next, .row.serial = thread->row.serial + 1 };
    state_end_update();
    current = NULL;
}

/* A thread that the child lacks may have been half way through an update, so the child's end makes none. */
static void start_child(void)
{
    pthread_setspecific(exit_hook, NULL);
    state_forget_other_threads();
}

static void prepare_for_threads(void)
{
    clock_start();
    pthread_key_create(&exit_hook, retire);
    pthread_atfork(NULL, NULL, start_child);
}

static struct thread *unused_record(void)
{
    for (struct thread *thread = recorder_state.threads; thread; thread = thread->next)
        if (thread->row.tid == 0)
            return thread;
    struct thread *thread = calloc(1, sizeof *thread);
    if (thread) {
        thread->next = recorder_state.threads;
        recorder_state.threads = thread;
    }
    return thread;
}

struct thread *threads_enrol(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    static _Atomic unsigned long enrolled;
    pthread_once(&once, prepare_for_threads);
    /* Some programs use threads without asking MPI for them, and get away with it. */
    if (enrolled++ > 0)
        state_expect_threads();
    state_begin_update();
    current = unused_record();
    if (current)
        current->row.tid = (int32_t)syscall(SYS_gettid);
    state_end_update();
    pthread_setspecific(exit_hook, current);
    return current;
}

struct thread *threads_current(void)
{
    return current;
}

void threads_leave_call(void)
{
    current->inside.spec = NULL;
    if (state_locked_by_caller())
        return;
    state_begin_update();
    current->row.call = NULL;
    operations_abandon(current);
    state_end_update();
}

#include "mpir/recorder/threads.h"

#include "mpir/recorder/fastpath/journal.h"
#include "mpir/recorder/fastpath/request_arrays.h"
#include "mpir/recorder/operations.h"
#include "mpir/recorder/private_heap.h"

#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

struct thread_state threads_first;
static THREAD_LOCAL struct thread_state *current;
static struct thread_state *unused_threads;
static pthread_key_t exit_hook;

static void on_thread_exit(void *record)
{
    struct thread_state *thread = record;
    state_expect_threads(); /* the program does not order a thread's end with the calls of others */
    state_begin_update();
    journal_flush_in_update();
    for (size_t i = 0; i < POLLED_PROBES; i++)
        operations_discard(thread->polled_probes[i]);
    request_arrays_discard(thread);
    *thread = (struct thread_state){ .next = thread->next,
                                     .row.serial = thread->row.serial + 1,
                                     .next_unused = unused_threads };
    unused_threads = thread;
    state_end_update();
    current = NULL;
}

/* Another thread may have been in an update at the fork, so the child must not start one when it exits. */
static void start_child(void)
{
    pthread_setspecific(exit_hook, NULL);
    state_reset_after_fork();
    private_heap_reset_after_fork();
}

static void prepare_for_threads(void)
{
    clock_init();
    pthread_key_create(&exit_hook, on_thread_exit);
    pthread_atfork(NULL, NULL, start_child);
}

static struct thread_state *unused_record(void)
{
    struct thread_state *thread = unused_threads;
    if (thread) {
        unused_threads = thread->next_unused;
        return thread;
    }
    thread = recorder_state.threads ? private_heap_alloc(sizeof *thread) : &threads_first;
    if (thread) {
        thread->next = recorder_state.threads;
        recorder_state.threads = thread;
    }
    return thread;
}

static bool is_recording(const struct thread_state *thread)
{
    return journal_is_busy(thread) || (__atomic_load_n(&recorder_state.updating, __ATOMIC_ACQUIRE) & 1);
}

/* Some programs call MPI from several threads without asking for that, and get away with it. The first thread
 * takes no lock until it knows of the second, so we wait for it to leave the recorder. The wait is bounded,
 * because a signal handler may have jumped out of it. */
static void switch_to_locking(void)
{
    enum { PAUSES = 1000, PAUSE_US = 100 };
    if (state_expects_threads())
        return;
    state_expect_threads();
    for (int pauses = 0; is_recording(&threads_first); pauses++) {
        if (pauses == PAUSES) {
            state_set_flag(PROCESS_LOST_TRACK);
            return;
        }
        usleep(PAUSE_US);
    }
}

struct thread_state *threads_register(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT, second = PTHREAD_ONCE_INIT;
    static _Atomic unsigned long registered;
    pthread_once(&once, prepare_for_threads);
    if (registered++ > 0) {
        pthread_once(&second, switch_to_locking);
        state_set_flag(PROCESS_THREADED);
    }
    state_begin_update();
    journal_flush_in_update();
    current = unused_record();
    if (current)
        current->row.tid = (int32_t)syscall(SYS_gettid);
    state_end_update();
    pthread_setspecific(exit_hook, current);
    return current;
}

struct thread_state *threads_current(void)
{
    return current;
}

void threads_leave_call(void)
{
    current->inside = (struct current_call){ 0 };
    threads_close_fast_paths(current);
    if (state_locked_by_caller())
        return;
    state_begin_update();
    journal_flush_in_update();
    current->row.call = NULL;
    operations_abandon(current);
    state_end_update();
}

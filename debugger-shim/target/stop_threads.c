#include "target/stop_threads.h"

#include "common/foreach.h"
#include "target/ptrace_denied.h"
#include "target/read_unstopped.h"
#include "target/syscall_restart.h"
#include "target/thread_copy.h"
#include "target/tracer.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <sys/file.h>

#define DUMPING_CORE_REASON \
    "it has crashed and is writing its core; give that to mpiwhy when the rank has ended"

enum {
    LOCK_TIMEOUT_US = 5000000,
    LOCK_RETRY_US = 2000,
    STOP_TIMEOUT_US = 2000000,
    DISK_SLEEP_TIMEOUT_MS = 50,
};

struct stopped_process {
    struct process_sample *sample;
    size_t first_request, request_count; /* one for each of its threads, or none */
    int64_t since_us;
};

struct thread_stop {
    struct stopped_process *stopped; /* by pid */
    size_t count;
    struct tracer *tracer; /* NULL when no thread is stopped */
    size_t request_count;
    sigset_t earlier_mask;
};

/* The lock is on /proc/PID/mem, which only those who may trace the process can open. Every inspection locks
 * in order of pid, so two cannot deadlock. */
void inspection_lock(const struct process *process, int64_t deadline)
{
    while (flock(process_memory_fd(process), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK &&
           g_get_monotonic_time() < deadline)
        g_usleep(LOCK_RETRY_US);
}

void inspection_unlock(const struct process *process)
{
    flock(process_memory_fd(process), LOCK_UN);
}

static int compare_pids(const void *a, const void *b)
{
    return process_pid(((const struct stopped_process *)a)->sample->process) -
           process_pid(((const struct stopped_process *)b)->sample->process);
}

/* The tracer resumes the ranks if we are suspended, so Ctrl-Z is deferred until the inspection is done. */
static void defer_suspension(struct thread_stop *stop)
{
    sigset_t stops;
    sigemptyset(&stops);
    sigaddset(&stops, SIGTSTP);
    sigaddset(&stops, SIGTTIN);
    sigaddset(&stops, SIGTTOU);
    pthread_sigmask(SIG_BLOCK, &stops, &stop->earlier_mask);
}

struct thread_stop *thread_stop_new(struct process_sample *const *samples, size_t count, int64_t timeout_us)
{
    struct thread_stop *stop = g_new0(struct thread_stop, 1);
    stop->stopped = g_new0(struct stopped_process, count + 1);
    stop->count = count;
    for (size_t i = 0; i < count; i++)
        stop->stopped[i].sample = samples[i];
    qsort(stop->stopped, count, sizeof *stop->stopped, compare_pids);
    int64_t deadline = g_get_monotonic_time() + LOCK_TIMEOUT_US;
    for (size_t i = 0; i < count; i++)
        inspection_lock(stop->stopped[i].sample->process, deadline);
    defer_suspension(stop);
    read_unstopped_threads(samples, count, timeout_us);
    return stop;
}

/* Sleeping threads are read again just before the stop, so that they have less time in which to wake. */
static void reread_woken_threads(struct process_sample *sample)
{
    if (process_sample_is_suspended(sample))
        return;
    process_sample_add_new_threads(sample);
    FOR_EACH (struct thread_sample, thread, sample->threads)
        if (!thread->wants_stop && !thread_is_still_asleep(thread))
            read_sleeping_thread(sample->process, thread);
}

static void add_requests(struct stopped_process *stopped, GArray *requests)
{
    bool wants_any = false;
    FOR_EACH (const struct thread_sample, thread, stopped->sample->threads)
        wants_any |= thread->wants_stop;
    if (!wants_any)
        return;
    stopped->first_request = requests->len;
    stopped->request_count = stopped->sample->threads->len;
    FOR_EACH (const struct thread_sample, thread, stopped->sample->threads) {
        const struct stop_request request = { .pid = process_pid(stopped->sample->process),
                                              .tid = thread->tid,
                                              .is_wanted = thread->wants_stop };
        g_array_append_val(requests, request);
    }
}

/* A thread in disk sleep cannot stop before it wakes, but can be read as it is. */
static bool any_may_stop_soon(const struct thread_stop *stop)
{
    const struct stop_request *requests = tracer_requests(stop->tracer);
    for (size_t i = 0; i < stop->request_count; i++)
        if (requests[i].is_wanted && requests[i].outcome == STOP_PENDING &&
            (!requests[i].since_us || procfs_state(requests[i].tid) != 'D'))
            return true;
    return false;
}

static const char *explain_refusal(pid_t tid)
{
    pid_t tracer = procfs_status(tid).tracer;
    if (!tracer)
        return ptrace_denied_reason(tid);
    g_autofree char *unread_reason = g_strdup_printf(
        "it is running under another debugger, pid %d; interrupt it there, or detach that one", tracer);
    return g_intern_string(unread_reason);
}

static void copy_stopped(struct process *process, struct thread_sample *thread,
                         const struct user_regs_struct *all)
{
    struct registers registers = registers_from_kernel(all);
    g_clear_pointer(&thread->copy, thread_copy_free);
    thread->copy = thread_copy_new(process, &registers);
    thread->usage = procfs_usage(thread->tid);
    thread->is_stopped = true;
    thread->is_asleep = false;
    thread->entry = (struct syscall_state){
        .call = (long)all->rax == -ERESTARTSYS ? (long)all->orig_rax : NO_SYSTEM_CALL,
        .arguments = { all->rdi, all->rsi, all->rdx, all->r10, all->r8, all->r9 },
    };
}

static void read_requested_thread(struct process_sample *sample, struct thread_sample *thread,
                                  const struct stop_request *request)
{
    enum stop_outcome outcome = request->outcome;
    if (outcome == STOP_DONE)
        copy_stopped(sample->process, thread, &request->registers);
    else if (read_sleeping_thread(sample->process, thread) || thread->copy || procfs_has_ended(thread->tid))
        return;
    else if (outcome == STOP_REFUSED)
        sample->unread_reason = explain_refusal(thread->tid);
    else if (outcome == STOP_PENDING)
        sample->unread_reason = g_intern_static_string("a thread did not stop in time; try again");
    else
        sample->has_missed_thread = true;
}

static void read_requested_threads(const struct thread_stop *stop, const struct stopped_process *stopped)
{
    struct process_sample *sample = stopped->sample;
    for (size_t i = 0; i < stopped->request_count; i++) {
        struct thread_sample *thread = &g_array_index(sample->threads, struct thread_sample, i);
        if (thread->wants_stop)
            read_requested_thread(sample, thread, &tracer_requests(stop->tracer)[stopped->first_request + i]);
    }
    process_sample_copy_deep_stacks(sample);
    /* If the tracer has resumed the threads meanwhile, their stacks may have changed while we copied them. */
    if (stopped->request_count > 0 && !tracer_keep_alive(stop->tracer)) {
        FOR_EACH (struct thread_sample, thread, sample->threads)
            if (thread->is_stopped)
                g_clear_pointer(&thread->copy, thread_copy_free);
        sample->has_missed_thread = true;
    }
}

static void explain_failure(const struct stopped_process *stopped, int code)
{
    g_autofree char *unread_reason = g_strdup_printf("mpiwhy cannot start a process: %s", g_strerror(code));
    FOR_EACH (const struct thread_sample, thread, stopped->sample->threads)
        if (thread->wants_stop && !thread->copy)
            stopped->sample->unread_reason = g_intern_string(unread_reason);
}

static void check_process_ended(struct process_sample *sample)
{
    /* A thread that sleeps during a core dump appears to be still in its last system call. */
    if (procfs_status(process_pid(sample->process)).is_dumping_core)
        sample->unread_reason = g_intern_static_string(DUMPING_CORE_REASON);
    /* After an exec, the mappings that we know would give its addresses another program's lines. */
    if (!process_has_exited_or_execed(sample->process))
        return;
    FOR_EACH (struct thread_sample, thread, sample->threads)
        g_clear_pointer(&thread->copy, thread_copy_free);
    sample->unread_reason = g_intern_static_string("it has just ended or started another program; try again");
}

void thread_stop_interrupt(struct thread_stop *stop)
{
    g_autoptr(GArray) requests = g_array_new(FALSE, FALSE, sizeof(struct stop_request));
    for (size_t i = 0; i < stop->count; i++) {
        reread_woken_threads(stop->stopped[i].sample);
        add_requests(&stop->stopped[i], requests);
    }
    stop->request_count = requests->len;
    stop->tracer =
        requests->len > 0 ? tracer_start((struct stop_request *)requests->data, requests->len) : NULL;
    int failure = errno;
    int64_t deadline = g_get_monotonic_time() + STOP_TIMEOUT_US;
    while (stop->tracer && tracer_wait(stop->tracer, DISK_SLEEP_TIMEOUT_MS) && any_may_stop_soon(stop) &&
           g_get_monotonic_time() < deadline)
        continue;
    for (size_t i = 0; i < stop->count; i++) {
        if (stop->tracer)
            read_requested_threads(stop, &stop->stopped[i]);
        else if (stop->stopped[i].request_count > 0)
            explain_failure(&stop->stopped[i], failure);
        check_process_ended(stop->stopped[i].sample);
    }
}

bool thread_stop_none_has_run(struct thread_stop *stop, struct process_sample *sample)
{
    bool is_still = true;
    FOR_EACH (const struct thread_sample, thread, sample->threads)
        is_still = is_still && (thread->is_stopped || thread_is_still_asleep(thread));
    is_still &= !process_sample_add_new_threads(sample);
    FOR_EACH (struct thread_sample, thread, sample->threads)
        thread->is_idle = is_still && thread_sample_is_in_private_wait(thread, sample->process);
    bool tracer_has_ended = process_sample_has_stopped_thread(sample) && !tracer_keep_alive(stop->tracer);
    FOR_EACH (struct thread_sample, thread, sample->threads)
        thread->is_idle &= !tracer_has_ended;
    return is_still && !tracer_has_ended;
}

bool thread_stop_has_held(struct thread_stop *stop)
{
    return stop->tracer && tracer_keep_alive(stop->tracer);
}

/* 0 when none of its threads was interrupted. */
static int64_t first_stop_us(const struct thread_stop *stop, const struct stopped_process *stopped)
{
    int64_t since_us = 0;
    for (size_t i = 0; stop->tracer && !since_us && i < stopped->request_count; i++)
        since_us = tracer_requests(stop->tracer)[stopped->first_request + i].since_us;
    return since_us;
}

void thread_stop_resume(struct thread_stop *stop)
{
    for (size_t i = 0; i < stop->count; i++)
        stop->stopped[i].since_us = first_stop_us(stop, &stop->stopped[i]);
    int64_t end_us = stop->tracer ? tracer_end(g_steal_pointer(&stop->tracer)) : 0;
    for (const struct stopped_process *stopped = stop->stopped; stopped < stop->stopped + stop->count;
         stopped++)
        stopped->sample->stopped_ns = stopped->since_us ? (end_us - stopped->since_us) * 1000 : 0;
}

void thread_stop_free(struct thread_stop *stop)
{
    for (size_t i = 0; i < stop->count; i++)
        inspection_unlock(stop->stopped[i].sample->process);
    pthread_sigmask(SIG_SETMASK, &stop->earlier_mask, NULL);
    g_free(stop->stopped);
    g_free(stop);
}

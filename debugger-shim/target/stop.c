#include "target/stop.h"

#include "common/array.h"
#include "target/interruption.h"
#include "target/thread_copy.h"
#include "target/tracer.h"
#include "target/unstopped.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <sys/file.h>

#define DUMPING_CORE_GAP "it has crashed and is writing its core; give that to mpiwhy when the rank has ended"

enum {
    TURN_PATIENCE_US = 5000000,
    TURN_NAP_US = 2000,
    STOP_PATIENCE_US = 2000000,
    DISK_SLEEP_PATIENCE_MS = 50,
};

struct held {
    struct process_sample *sample;
    size_t first_request, request_count; /* one for each of its threads, or none */
    int64_t since_us;
};

struct hold {
    struct held *held; /* by pid */
    size_t count;
    struct tracer *tracer; /* NULL when no thread is stopped */
    size_t request_count;
    sigset_t earlier_mask;
};

/* Looks take turns, by a lock that only those who may trace the process can take. All go in order of pid. */
void hold_take_turn(const struct process *process, int64_t deadline)
{
    while (flock(process_memory_fd(process), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK &&
           g_get_monotonic_time() < deadline)
        g_usleep(TURN_NAP_US);
}

void hold_end_turn(const struct process *process)
{
    flock(process_memory_fd(process), LOCK_UN);
}

static int compare_pids(const void *a, const void *b)
{
    return process_pid(((const struct held *)a)->sample->process) -
           process_pid(((const struct held *)b)->sample->process);
}

/* Ctrl-Z would cost the look its stops, so it waits until the ranks are let go. */
static void defer_suspension(struct hold *hold)
{
    sigset_t stops;
    sigemptyset(&stops);
    sigaddset(&stops, SIGTSTP);
    sigaddset(&stops, SIGTTIN);
    sigaddset(&stops, SIGTTOU);
    pthread_sigmask(SIG_BLOCK, &stops, &hold->earlier_mask);
}

struct hold *hold_new(struct process_sample *const *samples, size_t count, int64_t patience_us)
{
    struct hold *hold = g_new0(struct hold, 1);
    hold->held = g_new0(struct held, count + 1);
    hold->count = count;
    for (size_t i = 0; i < count; i++)
        hold->held[i].sample = samples[i];
    qsort(hold->held, count, sizeof *hold->held, compare_pids);
    int64_t deadline = g_get_monotonic_time() + TURN_PATIENCE_US;
    for (size_t i = 0; i < count; i++)
        hold_take_turn(hold->held[i].sample->process, deadline);
    defer_suspension(hold);
    unstopped_read(samples, count, patience_us);
    return hold;
}

/* The shorter the time for which the sleepers must be shown to sleep, the likelier it is that they do. */
static void read_woken_again(struct process_sample *sample)
{
    process_sample_add_new_threads(sample);
    FOR_EACH (struct thread_sample, thread, sample->threads)
        if (!thread->wants_stop && !unstopped_still_sleeps(thread))
            unstopped_read_sleeper(sample->process, thread);
}

static void add_requests(struct held *held, GArray *requests)
{
    bool wants_any = false;
    FOR_EACH (const struct thread_sample, thread, held->sample->threads)
        wants_any |= thread->wants_stop;
    if (!wants_any)
        return;
    held->first_request = requests->len;
    held->request_count = held->sample->threads->len;
    FOR_EACH (const struct thread_sample, thread, held->sample->threads) {
        const struct stop_request request = { .pid = process_pid(held->sample->process),
                                              .tid = thread->tid,
                                              .is_wanted = thread->wants_stop };
        g_array_append_val(requests, request);
    }
}

/* One that sleeps on a disk cannot stop before it wakes, but can be read as it is. */
static bool any_may_stop_soon(const struct hold *hold)
{
    const struct stop_request *requests = tracer_requests(hold->tracer);
    for (size_t i = 0; i < hold->request_count; i++)
        if (requests[i].is_wanted && requests[i].outcome == STOP_PENDING &&
            (!requests[i].since_us || procfs_state(requests[i].tid) != 'D'))
            return true;
    return false;
}

static const char *explain_refusal(pid_t tid)
{
    g_autofree char *tracer = procfs_status(tid, "TracerPid");
    if (!tracer || g_str_equal(tracer, "0"))
        return procfs_denial(tid);
    g_autofree char *gap = g_strdup_printf(
        "it is running under another debugger, pid %s; interrupt it there, or detach that one", tracer);
    return g_intern_string(gap);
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
    thread->entry = (struct kernel_entry){
        .call = (long)all->rax == -ERESTARTSYS ? (long)all->orig_rax : NO_SYSTEM_CALL,
        .arguments = { all->rdi, all->rsi, all->rdx, all->r10, all->r8, all->r9 },
    };
}

static void take_answer(struct process_sample *sample, struct thread_sample *thread,
                        const struct stop_request *request)
{
    enum stop_outcome outcome = request->outcome;
    if (outcome == STOP_DONE)
        copy_stopped(sample->process, thread, &request->registers);
    else if (unstopped_read_sleeper(sample->process, thread) || thread->copy ||
             strchr("ZX", procfs_state(thread->tid)))
        return;
    else if (outcome == STOP_REFUSED)
        sample->gap = explain_refusal(thread->tid);
    else if (outcome == STOP_PENDING)
        sample->gap = g_intern_static_string("a thread did not stop in time; look again");
    else
        sample->has_missed_thread = true;
}

static void take_answers(const struct hold *hold, const struct held *held)
{
    struct process_sample *sample = held->sample;
    for (size_t i = 0; i < held->request_count; i++) {
        struct thread_sample *thread = &g_array_index(sample->threads, struct thread_sample, i);
        if (thread->wants_stop)
            take_answer(sample, thread, &tracer_requests(hold->tracer)[held->first_request + i]);
    }
    process_sample_complete(sample);
    /* A stack that was copied after the tracer let go may be of two moments. */
    if (held->request_count > 0 && !tracer_renew(hold->tracer)) {
        FOR_EACH (struct thread_sample, thread, sample->threads)
            if (thread->is_stopped)
                g_clear_pointer(&thread->copy, thread_copy_free);
        sample->has_missed_thread = true;
    }
}

static void explain_failure(const struct held *held, int code)
{
    g_autofree char *gap = g_strdup_printf("mpiwhy cannot start a process: %s", g_strerror(code));
    FOR_EACH (const struct thread_sample, thread, held->sample->threads)
        if (thread->wants_stop && !thread->copy)
            held->sample->gap = g_intern_string(gap);
}

static void notice_end(struct process_sample *sample)
{
    /* A thread that sleeps in its dump looks as if it were still in its last call. */
    if (procfs_process_status(process_pid(sample->process)).is_dumping_core)
        sample->gap = g_intern_static_string(DUMPING_CORE_GAP);
    /* After an exec, the mappings that we know would give its addresses another program's lines. */
    if (!process_has_left_its_memory(sample->process))
        return;
    FOR_EACH (struct thread_sample, thread, sample->threads)
        g_clear_pointer(&thread->copy, thread_copy_free);
    sample->gap = g_intern_static_string("it has just ended or started another program; look again");
}

void hold_stop(struct hold *hold)
{
    g_autoptr(GArray) requests = g_array_new(FALSE, FALSE, sizeof(struct stop_request));
    for (size_t i = 0; i < hold->count; i++) {
        read_woken_again(hold->held[i].sample);
        add_requests(&hold->held[i], requests);
    }
    hold->request_count = requests->len;
    hold->tracer =
        requests->len > 0 ? tracer_start((struct stop_request *)requests->data, requests->len) : NULL;
    int failure = errno;
    int64_t deadline = g_get_monotonic_time() + STOP_PATIENCE_US;
    while (hold->tracer && tracer_await(hold->tracer, DISK_SLEEP_PATIENCE_MS) && any_may_stop_soon(hold) &&
           g_get_monotonic_time() < deadline)
        continue;
    for (size_t i = 0; i < hold->count; i++) {
        if (hold->tracer)
            take_answers(hold, &hold->held[i]);
        else if (hold->held[i].request_count > 0)
            explain_failure(&hold->held[i], failure);
        notice_end(hold->held[i].sample);
    }
}

bool hold_has_kept_still(struct hold *hold, struct process_sample *sample)
{
    bool is_still = true;
    FOR_EACH (const struct thread_sample, thread, sample->threads)
        is_still = is_still && (thread->is_stopped || unstopped_still_sleeps(thread));
    is_still &= !process_sample_add_new_threads(sample);
    FOR_EACH (struct thread_sample, thread, sample->threads)
        thread->is_idle = is_still && thread_sample_awaits_own_process(thread, sample->process);
    bool has_lapsed = process_sample_has_stopped_thread(sample) && !tracer_renew(hold->tracer);
    FOR_EACH (struct thread_sample, thread, sample->threads)
        thread->is_idle &= !has_lapsed;
    return is_still && !has_lapsed;
}

/* 0 when none of its threads was interrupted. */
static int64_t first_stop_us(const struct hold *hold, const struct held *held)
{
    int64_t since_us = 0;
    for (size_t i = 0; hold->tracer && !since_us && i < held->request_count; i++)
        since_us = tracer_requests(hold->tracer)[held->first_request + i].since_us;
    return since_us;
}

void hold_release(struct hold *hold)
{
    for (size_t i = 0; i < hold->count; i++)
        hold->held[i].since_us = first_stop_us(hold, &hold->held[i]);
    int64_t end_us = hold->tracer ? tracer_end(g_steal_pointer(&hold->tracer)) : 0;
    for (const struct held *held = hold->held; held < hold->held + hold->count; held++)
        held->sample->held_ns = held->since_us ? (end_us - held->since_us) * 1000 : 0;
}

void hold_end(struct hold *hold)
{
    for (size_t i = 0; i < hold->count; i++)
        hold_end_turn(hold->held[i].sample->process);
    pthread_sigmask(SIG_SETMASK, &hold->earlier_mask, NULL);
    g_free(hold->held);
    g_free(hold);
}

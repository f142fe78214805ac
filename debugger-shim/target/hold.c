/* A thread of our own does the tracing, and lets go by ending. Only that releases a tracee which never
 * stopped, and it wakes all ranks at once, so that the first ones do not starve us of the CPU. */
#include "target/hold.h"

#include "common/array.h"
#include "target/core.h"
#include "target/memory.h"
#include "target/thread_copy.h"
#include "target/tracee.h"
#include "target/unwind.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/file.h>
#include <unistd.h>

enum {
    TURN_PATIENCE_US = 5000000,
    STOP_PATIENCE_US = 2000000,
    DISK_SLEEP_PATIENCE_US = 50000,
    NAP_US = 100,
    TURN_NAP_US = 2000,
};

struct held {
    struct process *process;
    struct process_sample *sample;
    int turn_fd;
    GArray *tracees;
    int64_t since_us;
    bool all_listed; /* a listing made when no known thread could start another showed no new one */
};

struct hold {
    struct held *held; /* by pid */
    size_t count;
    pthread_t tracer;
    int64_t end_us;
    pid_t tracer_tid; /* 0 when the thread could not be started */
    sem_t sampled;
    sem_t released;
    sigset_t earlier_mask;
};

/* Looks take turns, by a lock that only those who may trace the process can take. All go in order of pid. */
static void wait_for_turn(struct held *held, int64_t deadline)
{
    held->turn_fd = process_memory_fd(held->process);
    while (held->turn_fd >= 0 && flock(held->turn_fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK &&
           g_get_monotonic_time() < deadline)
        g_usleep(TURN_NAP_US);
}

static bool add_thread(struct held *held, pid_t tid)
{
    for (size_t i = 0; i < held->tracees->len; i++)
        if (g_array_index(held->tracees, struct tracee, i).sample.tid == tid)
            return false;
    struct tracee tracee = { .process = held->process, .sample.tid = tid };
    tracee_advance(&tracee);
    g_array_append_val(held->tracees, tracee);
    return true;
}

static bool is_pending(const struct tracee *tracee)
{
    return tracee->phase == TRACEE_NEW || tracee->phase == TRACEE_INTERRUPTED;
}

static void advance(struct held *held, int64_t waited_us)
{
    bool settled = true;
    for (size_t i = 0; i < held->tracees->len; i++) {
        struct tracee *tracee = &g_array_index(held->tracees, struct tracee, i);
        tracee_advance(tracee);
        if (is_pending(tracee) && (waited_us > STOP_PATIENCE_US || (waited_us > DISK_SLEEP_PATIENCE_US &&
                                                                    procfs_state(tracee->sample.tid) == 'D')))
            tracee_give_up(tracee);
        settled &= !is_pending(tracee);
    }
    g_autoptr(GArray) tids = procfs_threads(process_pid(held->process));
    for (size_t i = 0; i < tids->len; i++)
        settled &= !add_thread(held, g_array_index(tids, pid_t, i));
    held->all_listed = settled;
}

static void fill_sample(struct held *held)
{
    struct process_sample *sample = held->sample;
    sample->still = held->all_listed;
    if (!held->all_listed)
        sample->gap = g_intern_static_string("threads start faster than they can be stopped; look again");
    for (size_t i = 0; i < held->tracees->len; i++) {
        const struct tracee *tracee = &g_array_index(held->tracees, struct tracee, i);
        if (tracee->phase != TRACEE_GONE)
            g_array_append_val(sample->threads, tracee->sample);
        if (tracee->phase == TRACEE_LOOSE) {
            sample->still = false;
            sample->gap = tracee->gap;
        }
    }
    sample->still &= sample->threads->len > 0;
}

static void wait_for(sem_t *event)
{
    while (sem_wait(event) != 0)
        continue;
}

static void *trace(void *argument)
{
    struct hold *hold = argument;
    hold->tracer_tid = gettid();
    /* Main threads first: they are the ones that spin, and take the CPU from us. */
    for (size_t i = 0; i < hold->count; i++) {
        hold->held[i].since_us = g_get_monotonic_time();
        add_thread(&hold->held[i], process_pid(hold->held[i].process));
    }
    int64_t start = g_get_monotonic_time();
    for (int64_t waited_us = 0;; waited_us = g_get_monotonic_time() - start) {
        bool done = true;
        for (size_t i = 0; i < hold->count; i++) {
            if (!hold->held[i].all_listed)
                advance(&hold->held[i], waited_us);
            done &= hold->held[i].all_listed;
        }
        if (done || waited_us > STOP_PATIENCE_US)
            break;
        g_usleep(NAP_US + waited_us / 16);
    }
    for (size_t i = 0; i < hold->count; i++)
        fill_sample(&hold->held[i]);
    sem_post(&hold->sampled);
    wait_for(&hold->released);
    hold->end_us = g_get_monotonic_time();
    return NULL;
}

static int compare_pids(const void *a, const void *b)
{
    return process_pid(((const struct held *)a)->process) - process_pid(((const struct held *)b)->process);
}

/* Without a tracer nothing is known, and a process must not pass for gone. */
static void fill_unheld_sample(struct held *held, int code)
{
    g_autofree char *gap = g_strdup_printf("mpiwhy cannot start a thread: %s", g_strerror(code));
    struct thread_sample main_thread = { .tid = process_pid(held->process), .state = 'R' };
    g_array_append_val(held->sample->threads, main_thread);
    held->sample->gap = g_intern_string(gap);
}

static void complete_copies(struct process *process, const struct process_sample *sample)
{
    memory_set_caching(process_memory(process), sample->still);
    FOR_EACH (const struct thread_sample, thread, sample->threads)
        if (thread->copy && thread->copy->cut_short)
            unwind_complete_copy(process, thread->copy);
    memory_set_caching(process_memory(process), false);
}

/* Ctrl-Z would keep the ranks stopped for as long as we are, so it waits until they are let go. */
static void defer_suspension(struct hold *hold)
{
    sigset_t stops;
    sigemptyset(&stops);
    sigaddset(&stops, SIGTSTP);
    sigaddset(&stops, SIGTTIN);
    sigaddset(&stops, SIGTTOU);
    pthread_sigmask(SIG_BLOCK, &stops, &hold->earlier_mask);
}

struct hold *hold_new(struct process *const *processes, size_t count, struct process_sample *samples_ret)
{
    struct hold *hold = g_new0(struct hold, 1);
    hold->held = g_new0(struct held, count + 1);
    hold->count = count;
    for (size_t i = 0; i < count; i++) {
        samples_ret[i] =
            (struct process_sample){ .threads = g_array_new(FALSE, FALSE, sizeof(struct thread_sample)) };
        hold->held[i] = (struct held){ .process = processes[i], .sample = &samples_ret[i] };
        hold->held[i].tracees = g_array_new(FALSE, FALSE, sizeof(struct tracee));
    }
    qsort(hold->held, count, sizeof *hold->held, compare_pids);
    int64_t deadline = g_get_monotonic_time() + TURN_PATIENCE_US;
    for (size_t i = 0; i < count; i++)
        wait_for_turn(&hold->held[i], deadline);

    defer_suspension(hold);
    sem_init(&hold->sampled, 0, 0);
    sem_init(&hold->released, 0, 0);
    int failure = pthread_create(&hold->tracer, NULL, trace, hold);
    if (!failure)
        wait_for(&hold->sampled);
    for (size_t i = 0; i < count; i++) {
        if (failure)
            fill_unheld_sample(&hold->held[i], failure);
        complete_copies(hold->held[i].process, hold->held[i].sample);
    }
    return hold;
}

void hold_end(struct hold *hold)
{
    if (hold->tracer_tid) {
        sem_post(&hold->released);
        pthread_join(hold->tracer, NULL);
        /* A thread can be joined a moment before the kernel has released its tracees. */
        while (tgkill(getpid(), hold->tracer_tid, 0) == 0 && !strchr("ZX", procfs_state(hold->tracer_tid)))
            g_usleep(NAP_US);
    }
    for (size_t i = 0; i < hold->count; i++) {
        struct held *held = &hold->held[i];
        held->sample->held_ns = (hold->end_us - held->since_us) * 1000;
        if (held->turn_fd >= 0)
            flock(held->turn_fd, LOCK_UN);
        g_array_unref(held->tracees);
    }
    pthread_sigmask(SIG_SETMASK, &hold->earlier_mask, NULL);
    sem_destroy(&hold->sampled);
    sem_destroy(&hold->released);
    g_free(hold->held);
    g_free(hold);
}

struct process_sample process_sample_of_core(struct process *process)
{
    const struct core *core = process_core(process);
    struct process_sample sample = { g_array_new(FALSE, FALSE, sizeof(struct thread_sample)), true,
                                     .gap = core->gap };
    FOR_EACH (const struct core_thread, dumped, core->threads) {
        struct thread_sample thread = { dumped->tid, 'T',
                                        .copy = thread_copy_new(process, &dumped->registers) };
        g_array_append_val(sample.threads, thread);
    }
    complete_copies(process, &sample);
    return sample;
}

struct process_sample process_sample_unheld(pid_t pid, const struct process_status *status)
{
    struct process_sample sample = { .threads = g_array_new(FALSE, FALSE, sizeof(struct thread_sample)) };
    g_autoptr(GArray) tids = procfs_threads(pid);
    FOR_EACH (const pid_t, tid, tids) {
        struct thread_sample thread = { *tid, *tid == pid ? status->state : procfs_state(*tid),
                                        .usage = procfs_usage(*tid) };
        if (!strchr("ZX", thread.state))
            g_array_append_val(sample.threads, thread);
    }
    return sample;
}

void process_sample_clear(struct process_sample *sample)
{
    for (size_t i = 0; sample->threads && i < sample->threads->len; i++)
        g_clear_pointer(&g_array_index(sample->threads, struct thread_sample, i).copy, thread_copy_free);
    g_clear_pointer(&sample->threads, g_array_unref);
    *sample = (struct process_sample){ 0 };
}

/* A thread of our own does the tracing, and lets go by ending. Only that releases a tracee which never
 * stopped, and it wakes all ranks at once, so that the first ones do not starve us of the CPU. */
#include "target/hold.h"

#include "common/array.h"
#include "target/thread_copy.h"
#include "target/tracee.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    TURN_PATIENCE_US = 5000000,
    STOP_PATIENCE_US = 2000000,
    DISK_SLEEP_PATIENCE_US = 50000,
    NAP_US = 100,
    TURN_NAP_US = 2000,
    REAP_PERIOD_US = 50000,
};

struct held {
    struct process *process;
    struct process_sample *sample;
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
    /* A thread that sleeps in its dump looks as if it were still in its last call. */
    if (procfs_process_status(process_pid(held->process)).is_dumping_core) {
        sample->still = false;
        sample->gap = g_intern_static_string(DUMPING_CORE_GAP);
    }
}

/* After an exec, the mappings that we know would give its addresses another program's lines. */
static void disown_if_replaced(const struct held *held)
{
    if (!process_has_left_its_memory(held->process))
        return;
    FOR_EACH (struct thread_sample, thread, held->sample->threads)
        g_clear_pointer(&thread->copy, thread_copy_free);
    held->sample->still = false;
    held->sample->gap = g_intern_static_string("it has just ended or started another program; look again");
}

/* An exec waits for us to reap the threads that it has killed, with a lock that ptrace needs, as do reads of
 * memory before Linux 5.7. So whichever of our two threads is idle reaps for the other. */
static void reap(const struct held *held, pid_t tid)
{
    /* A tracer is told of stops even when it asks for exits, and to take that report would lose a signal. */
    siginfo_t event = { 0 };
    if (tid != process_pid(held->process) &&
        waitid(P_PID, tid, &event, WEXITED | WNOHANG | WNOWAIT | __WALL) == 0 && event.si_pid &&
        event.si_code != CLD_TRAPPED)
        waitid(P_PID, tid, &event, WEXITED | WNOHANG | __WALL);
}

/* The list of tracees is the tracer's until it has sampled them. */
static void reap_listed(const struct held *held)
{
    g_autoptr(GArray) tids = procfs_threads(process_pid(held->process));
    FOR_EACH (const pid_t, tid, tids)
        reap(held, *tid);
}

/* Allocates nothing, since the other thread may fork. */
static void reap_tracees(const struct held *held)
{
    FOR_EACH (const struct tracee, tracee, held->tracees)
        reap(held, tracee->sample.tid);
}

static void wait_for(sem_t *event, const struct hold *hold, void (*meanwhile)(const struct held *))
{
    for (;;) {
        int64_t end_us = g_get_real_time() + REAP_PERIOD_US;
        const struct timespec end = { end_us / G_USEC_PER_SEC, end_us % G_USEC_PER_SEC * 1000 };
        if (sem_timedwait(event, &end) == 0)
            return;
        for (size_t i = 0; i < hold->count; i++)
            meanwhile(&hold->held[i]);
    }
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
    wait_for(&hold->released, hold, reap_tracees);
    for (size_t i = 0; i < hold->count; i++)
        FOR_EACH (const struct tracee, tracee, hold->held[i].tracees)
            tracee_prepare_release(tracee);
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
        samples_ret[i] = process_sample_new();
        hold->held[i] = (struct held){ .process = processes[i], .sample = &samples_ret[i] };
        hold->held[i].tracees = g_array_new(FALSE, FALSE, sizeof(struct tracee));
    }
    qsort(hold->held, count, sizeof *hold->held, compare_pids);
    int64_t deadline = g_get_monotonic_time() + TURN_PATIENCE_US;
    for (size_t i = 0; i < count; i++)
        hold_take_turn(hold->held[i].process, deadline);

    defer_suspension(hold);
    sem_init(&hold->sampled, 0, 0);
    sem_init(&hold->released, 0, 0);
    int failure = pthread_create(&hold->tracer, NULL, trace, hold);
    if (!failure)
        wait_for(&hold->sampled, hold, reap_listed);
    for (size_t i = 0; i < count; i++) {
        if (failure)
            fill_unheld_sample(&hold->held[i], failure);
        disown_if_replaced(&hold->held[i]);
        process_sample_complete(hold->held[i].sample, hold->held[i].process);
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
        hold_end_turn(held->process);
        g_array_unref(held->tracees);
    }
    pthread_sigmask(SIG_SETMASK, &hold->earlier_mask, NULL);
    sem_destroy(&hold->sampled);
    sem_destroy(&hold->released);
    g_free(hold->held);
    g_free(hold);
}

#include "target/tracer.h"

#include "common/fds.h"
#include "common/int_socket.h"
#include "target/tracee.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* The name lacks "mpiwhy", so that `pkill mpiwhy` does not kill the tracer while it repairs a call. */
#define TRACER_NAME "rank-tracer"

enum {
    KEEP_ALIVE_TIMEOUT_US = 10000000, /* longer than a vendor's DLL may take for one rank */
    TICK_MS = 50,
    SIGNAL_TIMEOUT_US = 100000,
    STARVED_TIMEOUT_US = 10000000,
    EXIT_TIMEOUT_MS = 1000,
    POLL_US = 100,
};

/* In memory that the two processes share. */
struct tracer {
    pid_t owner, pid;
    int socket; /* the owner's end */
    _Atomic int64_t keep_alive_us;
    _Atomic bool is_releasing;
    _Atomic int64_t released_us;
    size_t count;
    struct stop_request requests[];
};

/* Private to the tracer's process. */
struct tracer_state {
    struct tracer *shared;
    int socket;
    struct tracee *tracees;
    GHashTable *by_tid;
    int64_t release_by_us;
};

static size_t end_of_process(const struct tracer *tracer, size_t first)
{
    size_t end = first;
    while (end < tracer->count && tracer->requests[end].pid == tracer->requests[first].pid)
        end++;
    return end;
}

/* The main thread is seized last, because once it is traced the kernel stops dropping ignored signals. An
 * interrupt would truncate a core dump, and a seized thread cannot begin one without our knowing. */
static void interrupt_process(struct tracer_state *state, size_t first, size_t end)
{
    for (size_t i = end; i > first; i--)
        tracee_seize(&state->tracees[i - 1]);
    bool is_dumping_core = procfs_status(state->shared->requests[first].pid).is_dumping_core;
    for (struct tracee *tracee = state->tracees + first; tracee < state->tracees + end; tracee++) {
        if (is_dumping_core)
            tracee->request->outcome = STOP_SKIPPED;
        else if (tracee->request->is_wanted)
            tracee_interrupt(tracee);
    }
}

/* Bounded, since a thread may get signals without end. True when there may be more. */
static bool handle_reports(struct tracer_state *state)
{
    for (size_t i = 0; i <= state->shared->count; i++) {
        siginfo_t report = { 0 };
        if (waitid(P_ALL, 0, &report, WEXITED | WSTOPPED | WNOHANG | WNOWAIT | __WALL) != 0 || !report.si_pid)
            return false;
        struct tracee *tracee = g_hash_table_lookup(state->by_tid, GINT_TO_POINTER(report.si_pid));
        if (!tracee)
            return false;
        tracee_handle(tracee, &report);
    }
    return true;
}

static bool is_worth_waiting(struct tracer_state *state, size_t first, size_t end)
{
    int64_t overdue_us = g_get_monotonic_time() - state->release_by_us;
    bool is_starved = false;
    for (size_t i = first; overdue_us > 0 && i < end; i++)
        is_starved |= tracee_needs_cpu_for_signal(&state->tracees[i]);
    return overdue_us <= 0 || (is_starved && overdue_us < STARVED_TIMEOUT_US);
}

/* A thread that an ignored signal has woken must report it before the main thread is detached and takes the
 * signal, or its call could not be repaired. */
static void release_process(struct tracer_state *state, size_t first, size_t end)
{
    bool all_stopped = true;
    for (size_t i = first; i < end; i++)
        all_stopped &= state->tracees[i].phase == TRACEE_STOPPED;
    for (; !all_stopped; g_usleep(POLL_US)) {
        struct process_status status = procfs_status(state->shared->requests[first].pid);
        if (!(status.pending_signals & status.ignored_signals) || !is_worth_waiting(state, first, end))
            break;
        handle_reports(state);
    }
    for (size_t i = first; i < end; i++)
        tracee_release(&state->tracees[i]);
}

static void for_each_process(struct tracer_state *state, void (*act)(struct tracer_state *, size_t, size_t))
{
    for (size_t first = 0, end; first < state->shared->count; first = end) {
        end = end_of_process(state->shared, first);
        act(state, first, end);
    }
}

static bool any_pending(const struct tracer *tracer)
{
    for (size_t i = 0; i < tracer->count; i++)
        if (tracer->requests[i].is_wanted && tracer->requests[i].outcome == STOP_PENDING)
            return true;
    return false;
}

static bool is_needed(const struct tracer_state *state)
{
    for (size_t i = 0; i < state->shared->count; i++)
        if (tracee_needs_tracer(&state->tracees[i]))
            return true;
    return false;
}

static bool owner_is_unresponsive(const struct tracer *tracer)
{
    return getppid() != tracer->owner || g_ascii_toupper(procfs_state(tracer->owner)) == 'T' ||
           g_get_monotonic_time() - tracer->keep_alive_us > KEEP_ALIVE_TIMEOUT_US;
}

/* Tracing is done by a thread of its own, because tracees that never stop are detached only when their tracer
 * ends, and a thread ends faster than a process. */
static void *trace(void *argument)
{
    struct tracer_state *state = argument;
    struct tracer *shared = state->shared;
    sigset_t children;
    sigemptyset(&children);
    sigaddset(&children, SIGCHLD);
    struct pollfd fds[] = { { signalfd(-1, &children, SFD_NONBLOCK), POLLIN, 0 },
                            { state->socket, POLLIN, 0 } };
    for_each_process(state, interrupt_process);
    bool has_answered = false;
    for (int64_t tick_us = g_get_monotonic_time();;) {
        while (read(fds[0].fd, &(struct signalfd_siginfo){ 0 }, sizeof(struct signalfd_siginfo)) > 0)
            continue;
        bool has_more = handle_reports(state);
        bool is_tick = g_get_monotonic_time() - tick_us >= TICK_MS * G_TIME_SPAN_MILLISECOND;
        tick_us = is_tick ? g_get_monotonic_time() : tick_us;
        for (size_t i = 0; is_tick && i < shared->count; i++)
            tracee_check_exited(&state->tracees[i]);
        if (!has_answered && !any_pending(shared))
            has_answered = int_socket_send(state->socket, 0);
        if (!shared->is_releasing && (fds[1].revents || (is_tick && owner_is_unresponsive(shared)))) {
            shared->is_releasing = true;
            state->release_by_us = g_get_monotonic_time() + SIGNAL_TIMEOUT_US;
            for_each_process(state, release_process);
            shared->released_us = g_get_monotonic_time();
            fds[1].fd = -1;
            continue;
        }
        if (shared->is_releasing && !is_needed(state))
            return NULL;
        poll(fds, G_N_ELEMENTS(fds), has_more ? 0 : TICK_MS);
    }
}

/* An exec in a tracee waits for us to reap the threads that it has killed, while it holds a lock that the
 * tracing thread may be waiting for. */
static void reap_threads(const struct tracer *tracer)
{
    for (const struct stop_request *each = tracer->requests; each < tracer->requests + tracer->count;
         each++) {
        /* A tracer is told of stops even when it asks for exits. */
        siginfo_t report = { 0 };
        if (each->tid != each->pid &&
            waitid(P_PID, each->tid, &report, WEXITED | WNOHANG | WNOWAIT | __WALL) == 0 && report.si_pid &&
            report.si_code != CLD_TRAPPED)
            waitid(P_PID, each->tid, &report, WEXITED | WNOHANG | __WALL);
    }
}

static G_NORETURN void run_tracer(struct tracer *shared, int socket)
{
    setsid();
    prctl(PR_SET_NAME, TRACER_NAME);
    signal(SIGCHLD, SIG_DFL);
    close_fds_except(&socket, 1);
    struct tracer_state state = { shared, socket, g_new0(struct tracee, shared->count),
                                  g_hash_table_new(NULL, NULL), 0 };
    for (size_t i = 0; i < shared->count; i++) {
        state.tracees[i].request = &shared->requests[i];
        g_hash_table_insert(state.by_tid, GINT_TO_POINTER(shared->requests[i].tid), &state.tracees[i]);
    }
    pthread_t thread;
    if (pthread_create(&thread, NULL, trace, &state) != 0)
        _exit(1);
    for (;; reap_threads(shared)) {
        int64_t end_us = g_get_real_time() + TICK_MS * G_TIME_SPAN_MILLISECOND;
        const struct timespec end = { end_us / G_USEC_PER_SEC, end_us % G_USEC_PER_SEC * 1000 };
        if (pthread_timedjoin_np(thread, NULL, &end) == 0)
            _exit(0);
    }
}

static size_t shared_bytes(size_t count)
{
    return sizeof(struct tracer) + count * sizeof(struct stop_request);
}

/* The child keeps every signal blocked. */
static pid_t fork_tracer(struct tracer *tracer, int socket)
{
    sigset_t all, earlier;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &earlier);
    pid_t pid = fork();
    if (pid == 0)
        run_tracer(tracer, socket);
    pthread_sigmask(SIG_SETMASK, &earlier, NULL);
    return pid;
}

struct tracer *tracer_start(const struct stop_request *requests, size_t count)
{
    struct tracer *tracer =
        mmap(NULL, shared_bytes(count), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (tracer == MAP_FAILED)
        return NULL;
    tracer->owner = getpid();
    tracer->keep_alive_us = g_get_monotonic_time();
    tracer->count = count;
    memcpy(tracer->requests, requests, count * sizeof *requests);
    int ends[2] = { -1, -1 };
    pid_t pid =
        socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) == 0 ? fork_tracer(tracer, ends[1]) : -1;
    int failure = errno;
    close(ends[1]);
    if (pid < 0) {
        close(ends[0]);
        munmap(tracer, shared_bytes(count));
        errno = failure;
        return NULL;
    }
    tracer->pid = pid;
    tracer->socket = ends[0];
    return tracer;
}

const struct stop_request *tracer_requests(const struct tracer *tracer)
{
    return tracer->requests;
}

static bool socket_is_readable(const struct tracer *tracer, int timeout_ms)
{
    return TEMP_FAILURE_RETRY(poll(&(struct pollfd){ tracer->socket, POLLIN, 0 }, 1, timeout_ms)) > 0;
}

bool tracer_wait(struct tracer *tracer, int timeout_ms)
{
    return !socket_is_readable(tracer, timeout_ms) && tracer_keep_alive(tracer);
}

bool tracer_keep_alive(struct tracer *tracer)
{
    tracer->keep_alive_us = g_get_monotonic_time();
    struct pollfd end = { tracer->socket, POLLRDHUP, 0 };
    return poll(&end, 1, 0) <= 0 && !tracer->is_releasing;
}

/* A tracer lives until its remainders are done. The caller does not wait for that, so it is reaped later. */
static void reap_tracer(pid_t pid, bool has_ended)
{
    static GArray *lingering;
    lingering = lingering ?: g_array_new(FALSE, FALSE, sizeof pid);
    for (guint i = lingering->len; i > 0; i--)
        if (waitpid(g_array_index(lingering, pid_t, i - 1), NULL, WNOHANG) != 0)
            g_array_remove_index_fast(lingering, i - 1);
    if (has_ended)
        TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
    else
        g_array_append_val(lingering, pid);
}

int64_t tracer_end(struct tracer *tracer)
{
    shutdown(tracer->socket, SHUT_WR);
    bool has_ended = false;
    for (int set_outcome; !has_ended && socket_is_readable(tracer, EXIT_TIMEOUT_MS);)
        has_ended = !int_socket_receive(tracer->socket, &set_outcome);
    reap_tracer(tracer->pid, has_ended);
    int64_t released_us = tracer->released_us ?: g_get_monotonic_time();
    close(tracer->socket);
    munmap(tracer, shared_bytes(tracer->count));
    return released_us;
}

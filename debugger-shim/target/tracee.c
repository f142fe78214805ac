#include "target/tracee.h"

#include <errno.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

enum { SYSCALL_STOP = SIGTRAP | 0x80, OUR_STOP = SIGTRAP | PTRACE_EVENT_STOP << 8, TRIES_PER_PIECE = 2 };

static void set_outcome(struct tracee *tracee, enum stop_outcome outcome)
{
    if (tracee->request->outcome == STOP_PENDING)
        tracee->request->outcome = outcome;
}

static void mark_untraced(struct tracee *tracee, enum stop_outcome outcome)
{
    tracee->phase = TRACEE_UNTRACED;
    set_outcome(tracee, outcome);
}

void tracee_seize(struct tracee *tracee)
{
    if (ptrace(PTRACE_SEIZE, tracee->request->tid, NULL, PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEEXEC) == 0)
        tracee->phase = TRACEE_RUNNING;
    else
        set_outcome(tracee, STOP_REFUSED);
}

void tracee_interrupt(struct tracee *tracee)
{
    pid_t tid = tracee->request->tid;
    struct syscall_state entry;
    if (tracee->phase != TRACEE_RUNNING)
        return;
    if (procfs_syscall(tid, &entry) && !syscall_resumes_exactly(entry.call) &&
        g_ascii_toupper(procfs_state(tid)) != 'T') {
        set_outcome(tracee, STOP_SKIPPED);
        return;
    }
    tracee->request->since_us = g_get_monotonic_time();
    tracee->must_stay_stopped = true;
    tracee->phase = TRACEE_INTERRUPTED;
    if (ptrace(PTRACE_INTERRUPT, tid, NULL, NULL) != 0)
        mark_untraced(tracee, STOP_SKIPPED);
}

static void detach(struct tracee *tracee, long signal)
{
    ptrace(PTRACE_DETACH, tracee->request->tid, NULL, signal);
    mark_untraced(tracee, STOP_SKIPPED);
}

/* A thread that must stay stopped is interrupted again before it runs the signal's handler. */
static void resume(struct tracee *tracee, long signal)
{
    if (tracee->is_released) {
        detach(tracee, signal);
        return;
    }
    if (tracee->must_stay_stopped)
        ptrace(PTRACE_INTERRUPT, tracee->request->tid, NULL, NULL);
    ptrace(PTRACE_CONT, tracee->request->tid, NULL, signal);
    tracee->phase = tracee->must_stay_stopped ? TRACEE_INTERRUPTED : TRACEE_RUNNING;
}

static bool issue_next_piece(struct tracee *tracee)
{
    struct user_regs_struct registers;
    if (!remainder_next(&tracee->remainder, &registers))
        return false;
    ptrace(PTRACE_SETREGS, tracee->request->tid, NULL, &registers);
    ptrace(PTRACE_SYSCALL, tracee->request->tid, NULL, NULL);
    tracee->phase = TRACEE_ENTERING_REMAINDER;
    return true;
}

/* Follows the remainder through one stop. False when it is over, and the program's call has its count. */
static bool follow_remainder(struct tracee *tracee, int status, bool is_caused_by_us, long result)
{
    if (tracee->phase == TRACEE_ENTERING_REMAINDER && (status == SYSCALL_STOP || is_caused_by_us)) {
        tracee->tries_left = is_caused_by_us ? TRIES_PER_PIECE : tracee->tries_left;
        tracee->phase = is_caused_by_us ? TRACEE_ENTERING_REMAINDER : TRACEE_IN_REMAINDER;
        ptrace(PTRACE_SYSCALL, tracee->request->tid, NULL, NULL);
        return true;
    }
    if (status == SYSCALL_STOP) {
        bool was_interrupted =
            result == -EINTR || (-result >= ERESTARTSYS && -result <= ERESTART_RESTARTBLOCK);
        bool has_progressed = remainder_add_result(&tracee->remainder, result);
        if ((has_progressed || (was_interrupted && tracee->tries_left-- > 0)) && issue_next_piece(tracee))
            return true;
    }
    tracee->remainder.original.rax = tracee->remainder.done;
    ptrace(PTRACE_SETREGS, tracee->request->tid, NULL, &tracee->remainder.original);
    return false;
}

/* True when the thread has gone on, to move the rest of its data. */
static bool undo_interruption(struct tracee *tracee, const struct user_regs_struct *registers)
{
    pid_t tid = tracee->request->tid;
    /* This restarts the call unless a handler runs, in which case EINTR is the program's to see. */
    if (syscall_needs_restart(registers))
        ptrace(PTRACE_POKEUSER, tid, offsetof(struct user, regs.rax), (long)-ERESTARTNOHAND);
    tracee->tries_left = TRIES_PER_PIECE;
    return remainder_find(tid, registers, &tracee->remainder) && issue_next_piece(tracee);
}

static bool is_in_remainder(const struct tracee *tracee)
{
    return tracee->phase == TRACEE_ENTERING_REMAINDER || tracee->phase == TRACEE_IN_REMAINDER;
}

static void handle_stop(struct tracee *tracee, int status, int signal)
{
    struct stop_request *request = tracee->request;
    struct user_regs_struct registers;
    if (ptrace(PTRACE_GETREGS, request->tid, NULL, &registers) != 0)
        return; /* it has been killed */
    /* The kernel drops an ignored signal unless the process is traced. */
    bool is_caused_by_us =
        status == OUR_STOP || (signal && procfs_status(request->tid).ignored_signals >> (signal - 1) & 1);
    bool was_resumed = is_in_remainder(tracee)
                           ? follow_remainder(tracee, status, is_caused_by_us, (long)registers.rax)
                           : is_caused_by_us && undo_interruption(tracee, &registers);
    if (tracee->must_stay_stopped && request->outcome == STOP_PENDING && (was_resumed || !signal)) {
        request->registers = is_in_remainder(tracee) ? tracee->remainder.original : registers;
        set_outcome(tracee, STOP_DONE);
    }
    bool is_group_stop = status >> 8 == PTRACE_EVENT_STOP && status != OUR_STOP;
    if (was_resumed)
        return;
    if (!tracee->is_released && !signal && (tracee->must_stay_stopped || is_group_stop))
        tracee->phase = TRACEE_STOPPED;
    else
        resume(tracee, signal);
}

void tracee_handle(struct tracee *tracee, const siginfo_t *report)
{
    int status = report->si_status;
    bool is_stop = report->si_code == CLD_TRAPPED;
    int signal = is_stop && status < NSIG ? status : 0;
    if (!signal)
        waitid(P_PID, report->si_pid, &(siginfo_t){ 0 }, (is_stop ? WSTOPPED : WEXITED) | WNOHANG | __WALL);
    if (!is_stop)
        mark_untraced(tracee, STOP_SKIPPED);
    else if (status >> 8 == PTRACE_EVENT_EXEC)
        detach(tracee, 0);
    else
        handle_stop(tracee, status, signal);
}

void tracee_release(struct tracee *tracee)
{
    tracee->is_released = true;
    if (tracee->phase == TRACEE_STOPPED)
        detach(tracee, 0);
}

bool tracee_needs_tracer(const struct tracee *tracee)
{
    return tracee->phase == TRACEE_INTERRUPTED || is_in_remainder(tracee);
}

bool tracee_needs_cpu_for_signal(struct tracee *tracee)
{
    enum { ENOUGH_CPU_NS = 10000000 };
    if (tracee->phase != TRACEE_RUNNING)
        return false;
    struct process_status status = procfs_status(tracee->request->tid);
    uint64_t cpu_ns = procfs_usage(tracee->request->tid).cpu_ns; /* 0 if the kernel does not count it */
    if (status.state != 'R' || !(status.pending_signals & status.ignored_signals) || !cpu_ns)
        return false;
    tracee->signal_seen_cpu_ns = tracee->signal_seen_cpu_ns ?: cpu_ns;
    return cpu_ns - tracee->signal_seen_cpu_ns < ENOUGH_CPU_NS;
}

void tracee_check_exited(struct tracee *tracee)
{
    pid_t tid = tracee->request->tid;
    if (tracee_needs_tracer(tracee) &&
        (waitid(P_PID, tid, &(siginfo_t){ 0 }, WSTOPPED | WNOHANG | WNOWAIT | __WALL) != 0 ||
         procfs_has_ended(tid)))
        mark_untraced(tracee, STOP_SKIPPED);
}

#include "target/tracee.h"

#include "target/procfs.h"
#include "target/thread_copy.h"

#include <errno.h>
#include <linux/futex.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

enum { ERESTARTNOHAND = 514 }; /* the kernel's own code for "restart, unless a signal handler runs" */
enum { SYS_EPOLL_PWAIT2 = 441 }; /* newer than some systems' headers */

/* Whether the kernel resumes a sleep in this call exactly. Others may fail, or return a short count. */
static bool resumes_unseen(long call)
{
    switch (call) {
    case NO_SYSTEM_CALL:
    case SYS_clock_nanosleep:
    case SYS_futex:
    case SYS_nanosleep:
    case SYS_pause:
    case SYS_poll:
    case SYS_ppoll:
    case SYS_pselect6:
    case SYS_restart_syscall:
    case SYS_rt_sigsuspend:
    case SYS_select:
    case SYS_wait4:
    case SYS_waitid:
        return true;
    default:
        return false;
    }
}

/* Whether a stop can fail this call with EINTR, which then means that it has done nothing. */
static bool fails_when_stopped(long call)
{
    switch (call) {
    case SYS_accept:
    case SYS_accept4:
    case SYS_connect:
    case SYS_epoll_pwait:
    case SYS_EPOLL_PWAIT2:
    case SYS_epoll_wait:
    case SYS_io_getevents:
    case SYS_io_uring_enter:
    case SYS_read:
    case SYS_readv:
    case SYS_recvfrom:
    case SYS_recvmmsg:
    case SYS_recvmsg:
    case SYS_rt_sigtimedwait:
    case SYS_semop:
    case SYS_semtimedop:
    case SYS_sendfile:
    case SYS_sendmmsg:
    case SYS_sendmsg:
    case SYS_sendto:
    case SYS_splice:
    case SYS_write:
    case SYS_writev:
        return true;
    default:
        return false;
    }
}

/* Copies a thread that is off the CPU, knowing only sp and pc. Fails if it ran meanwhile. */
static bool peek(struct tracee *tracee)
{
    pid_t tid = tracee->sample.tid;
    struct thread_usage before = procfs_usage(tid);
    struct kernel_entry entry, after;
    if (!procfs_kernel_entry(tid, &entry))
        return false;
    struct registers registers = { 0 };
    registers_set(&registers, REGISTER_SP, entry.sp);
    registers_set(&registers, REGISTER_PC, entry.pc);
    struct thread_copy *copy = thread_copy_new(tracee->process, &registers);
    if (!procfs_kernel_entry(tid, &after) || after.sp != entry.sp ||
        procfs_usage(tid).turns != before.turns) {
        thread_copy_free(copy);
        return false;
    }
    tracee->sample.copy = copy;
    tracee->sample.usage = before;
    tracee->phase = TRACEE_STILL;
    return true;
}

static bool notice_exit(struct tracee *tracee)
{
    if (strchr("ZX", procfs_state(tracee->sample.tid)))
        tracee->phase = TRACEE_GONE;
    return tracee->phase == TRACEE_GONE;
}

static void explain_refusal(struct tracee *tracee)
{
    g_autofree char *tracer = procfs_status(tracee->sample.tid, "TracerPid");
    if (notice_exit(tracee) || peek(tracee))
        return;
    if (tracer && !g_str_equal(tracer, "0")) {
        g_autofree char *gap = g_strdup_printf(
            "it is running under another debugger, pid %s; interrupt it there, or detach that one", tracer);
        tracee->gap = g_intern_string(gap);
    } else {
        tracee->gap = procfs_denial(tracee->sample.tid);
    }
    tracee->sample.usage = procfs_usage(tracee->sample.tid);
    tracee->phase = TRACEE_LOOSE;
}

/* An interrupt would cut a core short. Ask only once the thread is seized, when it can begin no dump. */
static bool notice_dump(struct tracee *tracee)
{
    if (!procfs_process_status(tracee->sample.tid).is_dumping_core)
        return false;
    tracee->gap = g_intern_static_string(DUMPING_CORE_GAP);
    tracee->phase = TRACEE_LOOSE;
    return true;
}

/* While a process is traced, even a signal that it ignores wakes a thread. Tracing the sleepers too lets us
 * undo that. */
static void approach(struct tracee *tracee)
{
    pid_t tid = tracee->sample.tid;
    struct kernel_entry entry;
    bool off_cpu = procfs_kernel_entry(tid, &entry);
    tracee->sample.state = off_cpu ? procfs_state(tid) : 'R';
    if (off_cpu && tracee->sample.state == 'S' && !resumes_unseen(entry.call)) {
        tracee->is_sleeper = peek(tracee) && ptrace(PTRACE_SEIZE, tid, NULL, NULL) == 0;
        return;
    }
    bool is_seized = ptrace(PTRACE_SEIZE, tid, NULL, NULL) == 0;
    if (is_seized && notice_dump(tracee))
        return;
    if (is_seized && ptrace(PTRACE_INTERRUPT, tid, NULL, NULL) == 0)
        tracee->phase = TRACEE_INTERRUPTED;
    else
        explain_refusal(tracee);
}

/* The thread may have entered such a call just after we saw it running. A group stop's EINTR is not ours. */
static void undo_interruption(pid_t tid, const struct user_regs_struct *registers, int stop)
{
    bool group_stop = stop >> 8 == PTRACE_EVENT_STOP && (stop & 0xff) != SIGTRAP;
    if (!group_stop && (long)registers->rax == -EINTR && fails_when_stopped((long)registers->orig_rax))
        ptrace(PTRACE_POKEUSER, tid, offsetof(struct user, regs.rax), (long)-ERESTARTNOHAND);
}

/* A wait for the value 2 is a contended lock of libc's, which a thread in MPI may hold for a moment. */
static bool is_idle(struct process *process, const struct user_regs_struct *all)
{
    enum { ERESTARTSYS = 512 };
    int operation = (int)all->rsi & ~FUTEX_CLOCK_REALTIME;
    uint32_t expected = all->rdx, value;
    return all->orig_rax == SYS_futex && (long)all->rax == -ERESTARTSYS && !all->r10 &&
           (operation == FUTEX_WAIT_BITSET_PRIVATE || (operation == FUTEX_WAIT_PRIVATE && expected != 2)) &&
           process_read(process, all->rdi, &value, sizeof value) && value == expected;
}

static void copy_if_stopped(struct tracee *tracee)
{
    pid_t tid = tracee->sample.tid;
    siginfo_t stop = { 0 };
    struct user_regs_struct all;
    bool is_ours = waitid(P_PID, tid, &stop, WSTOPPED | WNOHANG | WNOWAIT | __WALL) == 0;
    if (!is_ours || stop.si_pid == 0 || ptrace(PTRACE_GETREGS, tid, NULL, &all) != 0) {
        if (!notice_exit(tracee) && !is_ours)
            tracee->phase = TRACEE_NEW; /* a thread that execs takes over the main one's id */
        return;
    }
    undo_interruption(tid, &all, stop.si_status);
    tracee->sample.is_idle = is_idle(tracee->process, &all);
    struct registers registers = registers_from_kernel(&all);
    tracee->sample.copy = thread_copy_new(tracee->process, &registers);
    tracee->sample.usage = procfs_usage(tid);
    tracee->phase = TRACEE_STILL;
}

void tracee_advance(struct tracee *tracee)
{
    if (tracee->phase == TRACEE_NEW)
        approach(tracee);
    else if (tracee->phase == TRACEE_INTERRUPTED)
        copy_if_stopped(tracee);
}

void tracee_give_up(struct tracee *tracee)
{
    if (notice_exit(tracee) || peek(tracee))
        return;
    tracee->gap = g_intern_static_string("a thread did not stop in time; look again");
    tracee->sample.usage = procfs_usage(tracee->sample.tid);
    tracee->phase = TRACEE_LOOSE;
}

void tracee_prepare_release(const struct tracee *tracee)
{
    pid_t tid = tracee->sample.tid;
    siginfo_t stop = { 0 };
    struct user_regs_struct all;
    if (tracee->is_sleeper && waitid(P_PID, tid, &stop, WSTOPPED | WNOHANG | WNOWAIT | __WALL) == 0 &&
        stop.si_pid && ptrace(PTRACE_GETREGS, tid, NULL, &all) == 0)
        undo_interruption(tid, &all, stop.si_status);
}

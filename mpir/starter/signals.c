#include "mpir/starter/signals.h"

#include "common/procfs.h"

#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static sigset_t inherited_mask;
static struct sigaction inherited_actions[NSIG];
static volatile struct caught_signal caught;

static void on_signal(int number, siginfo_t *info, void *context G_GNUC_UNUSED)
{
    caught.number = number;
    caught.sender = info->si_pid;
}

/* This uses a handler, not a signalfd: gdb interrupts with SIGINT, and can suppress it only for a handler. */
void signals_catch_all(void)
{
    struct sigaction action = { .sa_sigaction = on_signal, .sa_flags = SA_SIGINFO };
    sigfillset(&action.sa_mask);
    sigprocmask(SIG_SETMASK, &action.sa_mask, &inherited_mask);
    for (int number = 1; number < NSIG; number++)
        sigaction(number, &action, &inherited_actions[number]);
}

void signals_restore(void)
{
    for (int number = 1; number < NSIG; number++)
        sigaction(number, &inherited_actions[number], NULL);
    sigprocmask(SIG_SETMASK, &inherited_mask, NULL);
}

/* After a ptrace stop the kernel restarts poll, but not epoll_wait. */
static void sleep_in_epoll(const struct pollfd *descriptors, nfds_t count, int timeout_ms,
                           const sigset_t *mask)
{
    int epoll = epoll_create1(EPOLL_CLOEXEC);
    struct epoll_event event = { .events = EPOLLIN };
    for (nfds_t i = 0; i < count; i++)
        epoll_ctl(epoll, EPOLL_CTL_ADD, descriptors[i].fd, &event);
    epoll_pwait(epoll, &event, 1, timeout_ms, mask);
    close(epoll);
}

struct caught_signal signals_poll(struct pollfd *descriptors, nfds_t count, int timeout_ms)
{
    sigset_t none;
    sigemptyset(&none);
    caught.number = 0;
    /* Signals come first: with a descriptor ready, the wait would leave them pending. */
    ppoll(NULL, 0, &(struct timespec){ 0 }, &none);
    if (!caught.number)
        sleep_in_epoll(descriptors, count, timeout_ms, &none);
    if (!caught.number)
        poll(descriptors, count, 0);
    return caught;
}

static sigset_t set_of(int number)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, number);
    return set;
}

static void take_default_action(int number)
{
    sigset_t set = set_of(number);
    struct sigaction ours;
    sigaction(number, &(struct sigaction){ .sa_handler = SIG_DFL }, &ours);
    sigprocmask(SIG_UNBLOCK, &set, NULL);
    sigprocmask(SIG_BLOCK, &set, NULL);
    sigaction(number, &ours, NULL);
}

pid_t signals_take_pending(int number)
{
    sigset_t set = set_of(number);
    siginfo_t info;
    return sigtimedwait(&set, &info, &(struct timespec){ 0 }) == number ? info.si_pid : SIGNAL_NOT_PENDING;
}

bool signals_is_pending(int number)
{
    sigset_t pending;
    sigpending(&pending);
    return sigismember(&pending, number);
}

bool signals_is_superseded(int number)
{
    static const int job_control[] = { SIGTSTP, SIGTTIN, SIGTTOU, SIGCONT };
    sigset_t pending;
    sigpending(&pending);
    bool is_job_control = false, has_successor = false;
    for (size_t i = 0; i < G_N_ELEMENTS(job_control); i++) {
        is_job_control |= number == job_control[i];
        has_successor |= sigismember(&pending, job_control[i]);
    }
    return is_job_control && has_successor;
}

void signals_stop_with(int number, pid_t stopped)
{
    /* The signal is pending before the check, so that any SIGCONT after the check cancels it. */
    raise(number);
    if (procfs_state(stopped) == 'T')
        take_default_action(number);
    else
        signals_take_pending(number);
}

void signals_exit_like(int status)
{
    if (WIFEXITED(status))
        exit(WEXITSTATUS(status));
    /* Our core file would overwrite the launcher's. */
    prctl(PR_SET_DUMPABLE, 0);
    raise(WTERMSIG(status));
    take_default_action(WTERMSIG(status));
    /* The first process of a container cannot kill itself. */
    exit(128 + WTERMSIG(status));
}
